//! `warpsched.Checker`

use std::path::PathBuf;

use pyo3::prelude::*;
use pythonize::pythonize;
use warpsched::Cycle;
use warpsched::check::Stop;
use warpsched_sim::check::{Report, Session, Verdict};
use warpsched_sim::input::one_of;

use crate::convert::{self, Dict, Object, bad_input};
use crate::{TraceGap, Violation};

/// Checks a design's events against a device, which is a preset or a device file.
#[pyclass(module = "warpsched")]
pub struct Checker {
    session: Session,
    finished: bool,
}

#[pymethods]
impl Checker {
    #[new]
    #[pyo3(signature = (device, level = "legal", *, settings = None))]
    fn new(device: PathBuf, level: &str, settings: Option<&Object<'_>>) -> PyResult<Self> {
        let machine = convert::machine(device, settings)?;
        let session = one_of("level", level).and_then(|level| Session::new(&machine, level));
        Ok(Self { session: session.map_err(bad_input)?, finished: false })
    }

    /// Takes one event. A cycle's events may come in any order, and are judged when a later cycle
    /// begins.
    #[pyo3(signature = (cycle, event, **fields))]
    fn push<'py>(
        &mut self,
        cycle: &Object<'py>,
        event: &Object<'py>,
        fields: Option<Dict<'py>>,
    ) -> PyResult<()> {
        let pushed = self.session.push(&convert::record(cycle, event, fields)?);
        pushed.or_else(|stop| self.raise(cycle.py(), stop))
    }

    /// Declares that no event before `cycle` is still to come, so that deadlines can pass.
    fn advance(&mut self, py: Python<'_>, cycle: Cycle) -> PyResult<()> {
        self.session.advance(cycle).or_else(|stop| self.raise(py, stop))
    }

    /// Ends the run, and returns the report of a pass. Anything else raises.
    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.finished = true;
        if let Some(evidence) = self.current().violation {
            self.raise(py, Stop::Broken(evidence.rule))?;
        }
        self.report(py)
    }

    /// The report so far, as `warpsched check --json` prints it.
    fn report<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(pythonize(py, &self.current())?)
    }

    fn __str__(&mut self) -> String {
        self.current().to_string()
    }
}

impl Checker {
    fn current(&mut self) -> Report {
        if self.finished { self.session.finish() } else { self.session.report() }
    }

    #[cold]
    fn raise(&mut self, py: Python<'_>, stop: Stop) -> PyResult<()> {
        let report = self.current();
        let Some(evidence) = &report.violation else { return Err(bad_input(stop)) };
        let error = match report.verdict {
            Verdict::Gap => TraceGap::new_err(report.to_string()),
            _ => Violation::new_err(report.to_string()),
        };
        error.value(py).setattr("rule", evidence.rule.to_string())?;
        error.value(py).setattr("cycle", evidence.cycle)?;
        Err(error)
    }
}

//! `warpsched.Checker`

use std::path::PathBuf;

use pyo3::prelude::*;
use pythonize::pythonize;
use warpsched::Cycle;
use warpsched::check::Stop;
use warpsched_sim::check::{Session, Verdict};
use warpsched_sim::input::one_of;

use crate::convert::{self, Dict, Object, bad_input};
use crate::{TraceGap, Violation};

/// Checks a design's events against a device, which is a preset or a device file.
#[pyclass(module = "warpsched")]
pub struct Checker(Session);

#[pymethods]
impl Checker {
    #[new]
    #[pyo3(signature = (device, level = "legal", *, settings = None))]
    fn new(device: PathBuf, level: &str, settings: Option<&Object<'_>>) -> PyResult<Self> {
        let machine = convert::machine(device, settings)?;
        let session = one_of("level", level).and_then(|level| Session::new(&machine, level));
        session.map(Self).map_err(bad_input)
    }

    /// Takes one event. A cycle's events may come in any order, and are judged when a later cycle
    /// begins.
    // With defaults, a push that lacks one of the two still gets here, and rules out a pass.
    #[pyo3(signature = (cycle = None, event = None, **fields))]
    #[pyo3(text_signature = "($self, cycle, event, **fields)")]
    fn push<'py>(
        &mut self,
        py: Python<'py>,
        cycle: Option<&Object<'py>>,
        event: Option<&Object<'py>>,
        fields: Option<Dict<'py>>,
    ) -> PyResult<()> {
        let record = match cycle.zip(event) {
            Some((cycle, event)) => convert::record(cycle, event, fields),
            None => Err(bad_input("every event needs `cycle` and `event`")),
        };
        let record = record.inspect_err(|error| self.0.leave_out(error.value(py)))?;
        self.0.push(&record).or_else(|stop| self.raise(py, stop))
    }

    /// Declares that no event before `cycle` is still to come, so that deadlines can pass.
    fn advance(&mut self, py: Python<'_>, cycle: Cycle) -> PyResult<()> {
        self.0.advance(cycle).or_else(|stop| self.raise(py, stop))
    }

    /// Ends the run, and returns the report of a pass. Anything else raises.
    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        let report = self.0.finish();
        if let Some(why) = report.left_out {
            return Err(bad_input(format_args!("an event was left out: {why}")));
        }
        if let Some(evidence) = report.violation {
            self.raise(py, Stop::Broken(evidence.rule))?;
        }
        self.report(py)
    }

    /// The report so far, as `warpsched check --json` prints it.
    fn report<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(pythonize(py, &self.0.report())?)
    }

    fn __str__(&self) -> String {
        self.0.report().to_string()
    }
}

impl Checker {
    #[cold]
    fn raise(&self, py: Python<'_>, stop: Stop) -> PyResult<()> {
        let report = self.0.report();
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

//! `warpsched.Model`

use std::path::PathBuf;

use pyo3::prelude::*;
use warpsched::{Cycle, Violation};
use warpsched_sim::embed;

use crate::Refused;
use crate::convert::{self, Dict, Object, bad_input};

/// A device's dispatcher and warp schedulers. The caller plays the host and the pipelines.
#[pyclass(module = "warpsched")]
pub struct Model(embed::Model);

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (device, *, settings = None))]
    fn new(device: PathBuf, settings: Option<&Object<'_>>) -> PyResult<Self> {
        embed::Model::new(&convert::machine(device, settings)?.device).map(Self).map_err(bad_input)
    }

    /// Iterates over the decisions up to `cycle` that have not been taken, running the model as it
    /// goes.
    fn step(model: Py<Self>, cycle: Cycle) -> Decisions {
        Decisions { model, cycle }
    }

    /// Applies an input after the decisions of its cycle.
    #[pyo3(signature = (cycle, event, **fields))]
    fn input<'py>(
        &mut self,
        cycle: &Object<'py>,
        event: &Object<'py>,
        fields: Option<Dict<'py>>,
    ) -> PyResult<()> {
        let applied = self.0.input(&convert::record(cycle, event, fields)?);
        applied.map_err(|error| match error.is::<Violation>() {
            true => Refused::new_err(error.to_string()),
            false => bad_input(error),
        })
    }

    /// The next cycle in which the model may decide something without an input, if there is one.
    fn next_cycle(&self) -> Option<Cycle> {
        self.0.next_cycle()
    }
}

#[pyclass(module = "warpsched", frozen)]
struct Decisions {
    model: Py<Model>,
    cycle: Cycle,
}

#[pymethods]
impl Decisions {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Dict<'py>>> {
        let decision = self.model.try_borrow_mut(py)?.0.step(self.cycle).map_err(bad_input)?;
        decision.map(|record| convert::event(py, &record)).transpose()
    }
}

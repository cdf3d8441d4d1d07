//! `warpsched.Stimulus`

use std::path::PathBuf;

use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use warpsched_sim::input::with_suggestion;
use warpsched_sim::stimulus;

use crate::convert::{self, Dict, Object, bad_input};

/// An endless, seeded sequence of launches that aim at a device's corners.
#[pyclass(module = "warpsched")]
pub struct Stimulus(stimulus::Stimulus);

#[pymethods]
impl Stimulus {
    #[new]
    #[pyo3(signature = (device, *, settings = None, **options))]
    fn new(
        device: PathBuf,
        settings: Option<&Object<'_>>,
        options: Option<Dict<'_>>,
    ) -> PyResult<Self> {
        let options = options.map(|options| depythonize(&options)).transpose();
        let options = options.map_err(|error| bad_input(with_suggestion(&error.to_string())))?;
        let device = convert::machine(device, settings)?.device;
        stimulus::Stimulus::new(&device, options.unwrap_or_default()).map(Self).map_err(bad_input)
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        Ok(self.0.next().map(|vector| pythonize(py, &vector)).transpose()?)
    }
}

//! The native half of the Python package, which `docs/python.md` describes.

mod admission;
mod checker;
mod convert;
mod model;
mod stimulus;

use pyo3::create_exception;
use pyo3::exceptions::{PyAssertionError, PyException};
use pyo3::prelude::*;

create_exception!(warpsched, Violation, PyAssertionError, "The design has broken a rule.");
create_exception!(
    warpsched,
    TraceGap,
    PyException,
    "Events were lost on their way to the checker."
);
create_exception!(warpsched, Refused, PyException, "The model or the admission said no.");

#[pymodule]
mod _native {
    use pyo3::prelude::*;
    use pythonize::{depythonize, pythonize};

    #[pymodule_export]
    use crate::{
        Refused, TraceGap, Violation, admission::Admission, checker::Checker, model::Model,
        stimulus::Stimulus,
    };

    /// Answers a command as its `--json` would, and lets other threads run meanwhile.
    #[pyfunction]
    fn ask<'py>(command: &str, options: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, options) = (options.py(), depythonize::<serde_json::Value>(options)?);
        let answer = py.detach(|| warpsched_sim::embed::ask(command, options));
        Ok(pythonize(py, &answer.map_err(crate::convert::bad_input)?)?)
    }
}

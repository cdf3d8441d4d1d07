//! Between Python's values and the log's.

use std::fmt::Display;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt};
use pythonize::depythonize;
use warpsched::check::Record;
use warpsched_sim::Machine;
use warpsched_sim::input::with_suggestion;
use warpsched_sim::machine::Target;

pub type Object<'py> = Bound<'py, PyAny>;
pub type Dict<'py> = Bound<'py, PyDict>;

pub fn bad_input(error: impl Display) -> PyErr {
    PyValueError::new_err(format!("{error:#}"))
}

pub fn machine(device: PathBuf, settings: Option<&Object<'_>>) -> PyResult<Machine> {
    let settings = settings.map(depythonize).transpose().map_err(bad_input)?.unwrap_or_default();
    Target::new(None, &settings).machine(None, &device.display().to_string()).map_err(bad_input)
}

/// Reads an event as a line of a log is read. Whatever can be an index, such as the value of a
/// cocotb signal, counts as that integer.
pub fn record<'py>(
    cycle: &Object<'py>,
    event: &Object<'py>,
    fields: Option<Dict<'py>>,
) -> PyResult<Record> {
    let py = cycle.py();
    let line = fields.unwrap_or_else(|| PyDict::new(py));
    for (name, value) in &line {
        if !value.is_instance_of::<PyInt>() && value.hasattr(intern!(py, "__index__"))? {
            let number = value.call_method0(intern!(py, "__index__"));
            let why = |error: PyErr| bad_input(format_args!("`{name}`: {}", error.value(py)));
            line.set_item(&name, number.map_err(why)?)?;
        }
    }
    line.set_item(intern!(py, "cycle"), cycle)?;
    line.set_item(intern!(py, "event"), event)?;
    depythonize(&line).map_err(|error| bad_input(with_suggestion(&error.to_string())))
}

/// An event as a line of a log has it, except that masks are integers.
pub fn event<'py>(py: Python<'py>, record: &Record) -> PyResult<Dict<'py>> {
    let line = PyDict::new(py);
    line.set_item(intern!(py, "cycle"), record.cycle)?;
    line.set_item(intern!(py, "event"), <&str>::from(record.event))?;
    for (field, value) in record.fields() {
        // Wide integers are slow through the stable ABI.
        match u64::try_from(value) {
            Ok(value) => line.set_item(<&str>::from(field), value)?,
            Err(_) => line.set_item(<&str>::from(field), value)?,
        }
    }
    if record.bases().next().is_some() {
        let bases = PyDict::new(py);
        record.bases().try_for_each(|(name, base)| bases.set_item(<&str>::from(name), base))?;
        line.set_item(intern!(py, "base"), bases)?;
    }
    if record.after.iter().any(Option::is_some) {
        line.set_item("after", Vec::from_iter(record.after.iter().flatten().map(|id| id.0)))?;
    }
    Ok(line)
}

//! Between Python's values and the log's.

use std::fmt::Display;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyString};
use pythonize::{Depythonizer, PythonizeError, depythonize};
use serde_core::de::value::MapAccessDeserializer;
use serde_core::de::{Deserialize, DeserializeSeed, Error, IntoDeserializer, MapAccess};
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
    let head = [(intern!(py, "cycle"), cycle), (intern!(py, "event"), event)];
    let head = head.map(|(name, value)| (name.clone().into_any(), value.clone()));
    let entries = head.into_iter().chain(fields.into_iter().flatten());
    let line = MapAccessDeserializer::new(Line { entries, entry: None });
    Record::deserialize(line).map_err(|error| bad_input(with_suggestion(&error.to_string())))
}

/// A call's arguments as a map. Building a dict of them for `depythonize` takes twice as long.
struct Line<'py, I> {
    entries: I,
    entry: Option<(Object<'py>, Object<'py>)>,
}

impl<'de, 'py, I: Iterator<Item = (Object<'py>, Object<'py>)>> MapAccess<'de> for Line<'py, I> {
    type Error = PythonizeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        key: K,
    ) -> Result<Option<K::Value>, Self::Error> {
        self.entry = self.entries.next();
        let read = |(name, _): &(_, _)| key.deserialize(&mut Depythonizer::from_object(name));
        self.entry.as_ref().map(read).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, Self::Error> {
        let (name, mut value) = self.entry.take().expect("a key comes before its value");
        let (py, is_int) = (name.py(), Object::is_instance_of::<PyInt>);
        let index = intern!(py, "__index__");
        if !is_int(&value) && !value.is_instance_of::<PyString>() && value.hasattr(index)? {
            let why = |error: PyErr| Error::custom(format_args!("`{name}`: {}", error.value(py)));
            value = value.call_method0(index).map_err::<PythonizeError, _>(why)?;
        }
        if is_int(&value)
            && let Ok(number) = value.extract::<u64>()
        {
            return seed.deserialize(number.into_deserializer());
        }
        seed.deserialize(&mut Depythonizer::from_object(&value))
    }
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

//! Kernels' names, which are often mangled C++.

use std::borrow::Cow;

/// The longest name that the table shows whole; C++ names run to hundreds of characters.
const NAME_WIDTH: usize = 32;

/// A kernel's name for people: a mangled C++ name is spelled out, less its parameters.
pub fn demangled(name: &str) -> Cow<'_, str> {
    // Plain words such as `i` are mangled type names too, so only `_Z` names are tried.
    let symbol = cpp_demangle::Symbol::new(name).ok().filter(|_| name.starts_with("_Z"));
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let plain = symbol.and_then(|symbol| symbol.demangle_with_options(&options).ok());
    plain.map_or(name.into(), Cow::Owned)
}

/// The name for a column of a table.
pub fn short_name(name: &str) -> String {
    let name = demangled(name);
    let printable = name.chars().map(|c| if c.is_control() { ' ' } else { c });
    if name.chars().count() <= NAME_WIDTH {
        return printable.collect();
    }
    printable.take(NAME_WIDTH - 3).chain("...".chars()).collect()
}

/// Those of the `kernels` that have exactly this name or, if none has, whose function does.
pub fn named<'k, K>(kernels: &[&'k K], name: &str, name_of: fn(&K) -> &str) -> Vec<&'k K> {
    let is_exact = kernels.iter().any(|kernel| name_of(kernel) == name);
    let matches = |own: &str| {
        if is_exact {
            return own == name;
        }
        let plain = demangled(own);
        plain == name
            || plain.split('<').next().and_then(|path| path.rsplit("::").next()) == Some(name)
    };
    kernels.iter().copied().filter(|kernel| matches(name_of(kernel))).collect()
}

"""Print a Rust array of closures that call every public function of the model.

Usage: python3 calls.py RUSTDOC.json
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Item = dict[str, Any]

# What stands in for a generic parameter or an `impl Trait` argument, by its bound. The model's
# other traits get their first implementor.
STAND_INS = {"Capacity": "$size", "Profiler": "AnyProfiler", "SpiDevice": "AnyBus"}
# The optimiser may drop a bounds check at one size of the tables and keep it at another.
SIZES = ["warpsched::Host", "warpsched::Small", "warpsched::capacity::H100"]
# The traits of `core` whose implementations count. `core`'s own formatting code can panic.
CORE_TRAITS = {
    "Clone": "Clone",
    "Default": "Default",
    "Deref": "core::ops::Deref",
    "DerefMut": "core::ops::DerefMut",
    "FromStr": "core::str::FromStr",
    "Index": "core::ops::Index<_>",
    "IndexMut": "core::ops::IndexMut<_>",
    "Iterator": "Iterator",
    "PartialEq": "PartialEq",
}

INDEX: dict[str, Item] = {}


def public_items(module: Item, path: str) -> Iterator[tuple[str, Item]]:
    """Each item that a user can name, with its path."""
    for member in module["inner"]["module"]["items"]:
        item = INDEX[str(member)]
        export = item["inner"].get("use")
        name = f"{path}::{(export or item)['name']}"
        item = INDEX.get(str(export["id"]), item) if export else item
        yield from public_items(item, name) if "module" in item["inner"] else [(name, item)]


def traits_of(bounds: list[Item]) -> dict[str, Item]:
    traits = [bound["trait_bound"]["trait"] for bound in bounds if "trait_bound" in bound]
    return {trait["path"].split("::")[-1]: trait for trait in traits}


def instantiate(path: str, generics: Item) -> str:
    """`path` with a concrete argument for each generic parameter that needs one."""
    arguments = []
    for kind in (parameter["kind"] for parameter in generics["params"]):
        if "const" in kind:
            arguments.append("64")
        elif "type" in kind and not kind["type"]["default"] and not kind["type"]["is_synthetic"]:
            known = [STAND_INS[t] for t in traits_of(kind["type"]["bounds"]) if t in STAND_INS]
            arguments.append(known[0] if known else "u32")
    return f"{path}::<{', '.join(arguments)}>" if arguments else path


def argument(kind: Item, prefix: str = "") -> str:
    """An unknown value of a type. Rust infers most; an `impl Trait` has to be spelled out."""
    if reference := kind.get("borrowed_ref"):
        return argument(reference["type"], prefix + ("&mut " if reference["is_mutable"] else "&"))
    for name, trait in traits_of(kind.get("impl_trait", [])).items():
        if name.startswith("Fn"):
            count = len(trait["args"]["parenthesized"]["inputs"])
            inputs = "".join(f"input{index}," for index in range(count))
            return f"{prefix}|{inputs}| {{ keep(({inputs})); any() }}"
        if name.endswith("Iterator"):
            return "core::iter::from_fn(any)"
        if name in STAND_INS:
            return f"any::<{prefix}{STAND_INS[name]}>()"
    return "any()"


def call(path: str, item: Item) -> str:
    function = item["inner"]["function"]
    arguments = ", ".join(argument(kind) for _, kind in function["sig"]["inputs"])
    text = f"{instantiate(path, function['generics'])}({arguments})"
    is_lazy = "Iterator" in traits_of((function["sig"]["output"] or {}).get("impl_trait", []))
    return f"{text}.for_each(keep)" if is_lazy else f"keep({text})"


def id_of(kind: Item) -> Any:
    return kind.get("resolved_path", {}).get("id")


def functions(items: dict[int, tuple[str, Item]]) -> Iterator[tuple[str, Item]]:
    """Each function and method, with the path that calls it."""
    for path, item in items.values():
        if "function" in item["inner"]:
            yield path, item
        if not (definition := item["inner"].get("struct") or item["inner"].get("enum")):
            continue
        owner = instantiate(path, definition["generics"])
        for block in (INDEX[str(member)]["inner"]["impl"] for member in definition["impls"]):
            trait = block["trait"]
            if not trait:
                prefix = owner
            # A type also lists the implementations in which it is only an argument.
            elif block["blanket_impl"] or id_of(block["for"]) != item["id"]:
                continue
            elif trait["id"] in items:
                name, declaration = items[trait["id"]]
                STAND_INS.setdefault(declaration["name"], owner)
                prefix = f"<{owner} as {name}>"
            elif trait["path"] in CORE_TRAITS:
                prefix = f"<{owner} as {CORE_TRAITS[trait['path']]}>"
            else:
                continue
            for member in (INDEX[str(member)] for member in block["items"]):
                if "function" in member["inner"]:
                    yield f"{prefix}::{member['name']}", member


if __name__ == "__main__":
    crate = json.loads(Path(sys.argv[1]).read_text())
    INDEX.update(crate["index"])
    root = INDEX[str(crate["root"])]
    found = {item["id"]: (path, item) for path, item in public_items(root, "warpsched")}
    # All the stand-ins have to be known before the first call is written.
    listed = list(functions(found))
    if not listed:
        sys.exit("no-panic: rustdoc's output lists no function")
    calls = [call(path, item) for path, item in listed]
    lines = sorted({f"    || {text.replace('$size', size)}," for text in calls for size in SIZES})
    print(f"no-panic: calling {len(calls)} public functions", file=sys.stderr)
    print("[", *lines, "]", sep="\n")

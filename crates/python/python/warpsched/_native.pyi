from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, SupportsIndex, TypeAlias, final

__all__ = ["Admission", "Checker", "Model", "Refused", "Stimulus", "TraceGap", "Violation", "ask"]

_Path: TypeAlias = str | PathLike[str]
_Field: TypeAlias = SupportsIndex | str | Mapping[str, SupportsIndex] | Sequence[int] | None

class Violation(AssertionError):
    rule: str
    cycle: int

class TraceGap(Exception):
    rule: str
    cycle: int

class Refused(Exception): ...

@final
class Checker:
    def __new__(
        cls,
        device: _Path,
        level: Literal["legal", "policy", "exact"] = "legal",
        *,
        settings: Mapping[str, object] | None = None,
    ) -> Checker: ...
    def push(self, cycle: int, event: str, **fields: _Field) -> None: ...
    def advance(self, cycle: int) -> None: ...
    def finish(self) -> dict[str, Any]: ...
    def report(self) -> dict[str, Any]: ...

@final
class Model:
    def __new__(cls, device: _Path, *, settings: Mapping[str, object] | None = None) -> Model: ...
    def step(self, cycle: int) -> Iterator[dict[str, Any]]: ...
    def input(self, cycle: int, event: str, **fields: _Field) -> None: ...
    def next_cycle(self) -> int | None: ...

@final
class Stimulus:
    def __new__(
        cls,
        device: _Path,
        *,
        settings: Mapping[str, object] | None = None,
        seed: int = ...,
        ids: int = ...,
        single_blocks: bool = ...,
        pace: int = ...,
    ) -> Stimulus: ...
    def __iter__(self) -> Stimulus: ...
    def __next__(self) -> dict[str, int]: ...

@final
class Admission:
    def __new__(
        cls, memories: Sequence[int], *, policy: str | None = None, patience: int | None = None
    ) -> Admission: ...
    def connect(self, priority: int = 0) -> int: ...
    def disconnect(self, client: int) -> None: ...
    def reserve(
        self,
        now: int,
        client: int,
        size: int,
        *,
        devices: int | None = None,
        timeout: int | None = None,
    ) -> None: ...
    def cancel(self, client: int) -> bool: ...
    def release(self, client: int, device: int, size: int) -> None: ...
    def poll(self, now: int) -> list[tuple[int, int | None, int]]: ...
    def next_deadline(self) -> int | None: ...
    def available(self, device: int = 0) -> int: ...

def ask(command: str, options: Mapping[str, object]) -> dict[str, Any]: ...

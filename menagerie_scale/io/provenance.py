"""What an audit read, and with which options."""

from dataclasses import dataclass
from typing import Any

from menagerie_scale.io.serial import to_plain


@dataclass(frozen=True)
class SourceRecord:
    name: str
    size: int | None
    """Bytes, where it is stored."""
    rows: int


@dataclass(frozen=True)
class Provenance:
    version: str
    options: dict[str, Any]
    """By keyword. Each value is one that JSON can hold."""
    sources: tuple[SourceRecord, ...]
    read_as: str
    """One line on how the input was read."""
    pseudonymized: bool = False

    def __post_init__(self) -> None:
        # Tuples become lists now, so that a result equals the one loaded from its folder.
        object.__setattr__(self, "options", to_plain(self.options))

"""What an audit read, and with which options."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from menagerie_scale.errors import redact
from menagerie_scale.io.model import Source
from menagerie_scale.io.output.serial import to_plain
from menagerie_scale.options import Options
from menagerie_scale.version import __version__


@dataclass(frozen=True)
class SourceRecord:
    """One of the things that were read.

    Attributes
    ----------
    name : str
    size, rows : int or None, int
        Its bytes, where it is stored, and its comparisons.
    """

    name: str
    size: int | None
    rows: int

    @property
    def is_file(self) -> bool:
        return self.size is not None and self.name not in ("standard input", "the stream")


def stands_for_object(name: str, value: object) -> bool:
    """Whether an option was given a frame or the like, of which only the type is recorded."""
    return str(value).startswith("the ") and str(value).endswith(f" of {name}")


@dataclass(frozen=True)
class Provenance:
    """What an audit read, and how.

    Attributes
    ----------
    version : str
        Of menagerie-scale.
    options : dict
        Those that can change the answer, by keyword, where they differ from their defaults.
    sources : tuple of SourceRecord
    read_as : str
        One line on how the input was read.
    pseudonymized : bool
    working_directory, stamp : str or None
        Where relative paths start, and a digest that changes with any file that was read.
    """

    version: str
    options: dict[str, Any]
    sources: tuple[SourceRecord, ...]
    read_as: str
    pseudonymized: bool = False
    working_directory: str | None = None
    stamp: str | None = None

    @property
    def can_be_read_again(self) -> bool:
        """Whether the scores, and any side table, were files whose names are recorded."""
        if self.pseudonymized or any(stands_for_object(*each) for each in self.options.items()):
            return False
        return all(source.is_file for source in self.sources)

    def stamped(self, stamp: str | None) -> "Provenance":
        """Add what it takes to read the same files again."""
        if stamp is not None:
            with suppress(FileNotFoundError):  # The working directory may have been deleted.
                return replace(self, stamp=stamp, working_directory=os.getcwd())
        return replace(self, stamp=stamp)

    @classmethod
    def of(cls, source: Source, rows: Mapping[int, int], given: Iterable[Options]) -> "Provenance":
        """`rows` are by the place of each origin."""
        records = tuple(
            SourceRecord(redact(origin.name), origin.size, rows[place])
            for place, origin in enumerate(source.origins)
        )
        options = {name: value for group in given for name, value in group.given().items()}
        # Tuples become lists now, so that a result equals the one loaded from its folder.
        return cls(__version__, to_plain(options), records, redact(source.description))

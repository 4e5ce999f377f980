"""A finished audit."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from menagerie_scale.figures import Figures
from menagerie_scale.results.serial import to_plain
from menagerie_scale.storage import Location
from menagerie_scale.storage.publishing import MARK

if TYPE_CHECKING:
    from menagerie_scale.plots import Plots

FORMAT_VERSION = 1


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


@dataclass(frozen=True, init=False, repr=False, kw_only=True)
class AuditResult(Figures):
    """The figures of audit.json as attributes, and the table of subjects."""

    figures: Figures
    subjects: pa.Table
    provenance: Provenance

    def __init__(self, figures: Figures, subjects: pa.Table, provenance: Provenance) -> None:
        vars(self).update(vars(figures), figures=figures, subjects=subjects, provenance=provenance)

    def to_dict(self) -> dict[str, Any]:
        """The contents of audit.json."""
        return {
            "format": MARK,
            "format_version": FORMAT_VERSION,
            "provenance": to_plain(self.provenance),
            **to_plain(self.figures),
        }

    def save(self, folder: str | os.PathLike[str], *, report: bool = True) -> None:
        """Write the audit folder, replacing an earlier audit there."""
        from menagerie_scale.results.saving import save

        save(self, Location.of(folder), report=report)

    def to_csv(self, file: str | os.PathLike[str]) -> None:
        """Write the subject table so that a spreadsheet takes no id for a formula."""
        from menagerie_scale.results.export import export_csv

        export_csv(self.subjects, Location.of(file))

    @property
    def plot(self) -> "Plots":
        """Matplotlib figures, such as `result.plot.zoo()`."""
        from menagerie_scale.plots import Plots

        return Plots(self)

    def __str__(self) -> str:
        from menagerie_scale.summary import summary

        return summary(self)

    def __repr__(self) -> str:
        from menagerie_scale.wording.animals import animal_rows
        from menagerie_scale.wording.numbers import plural, rate

        verdicts = ", ".join(f"{row.name} {row.verdict}" for row in animal_rows(self))
        return (
            f"<AuditResult: {plural(self.counts.rows, 'comparison')} of "
            f"{plural(self.counts.subjects, 'subject')}; EER {rate(self.eer.value)}; {verdicts}>"
        )

    def _repr_html_(self) -> str:
        from menagerie_scale.report import notebook_html

        return notebook_html(self)

"""A finished audit."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from menagerie_scale.io.folders import MARK
from menagerie_scale.io.provenance import Provenance
from menagerie_scale.io.serial import to_plain
from menagerie_scale.runtime.location import Location
from menagerie_scale.stats.figures import Figures

if TYPE_CHECKING:
    from menagerie_scale.report.plots.methods import Plots

FORMAT_VERSION = 1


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
        from menagerie_scale.report.plots.methods import Plots

        return Plots(self)

    def __str__(self) -> str:
        from menagerie_scale.report.summary import summary

        return summary(self)

    def __repr__(self) -> str:
        from menagerie_scale.report.wording.animals import animal_rows
        from menagerie_scale.report.wording.numbers import rate
        from menagerie_scale.text import plural

        verdicts = ", ".join(f"{row.name} {row.verdict}" for row in animal_rows(self))
        return (
            f"<AuditResult: {plural(self.counts.rows, 'comparison')} of "
            f"{plural(self.counts.subjects, 'subject')}; EER {rate(self.eer.value)}; {verdicts}>"
        )

    def _repr_html_(self) -> str:
        from menagerie_scale.report.html import notebook_html

        return notebook_html(self)

"""What `identify` returns: the figures, with the ways to print, draw and save them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from menagerie_scale.analyses.identification import view, wording
from menagerie_scale.analyses.identification.result import Identification, SearchRates
from menagerie_scale.analyses.requirements.result import Judgement
from menagerie_scale.analyses.requirements.view import RequirementsView
from menagerie_scale.findings import Finding, messages
from menagerie_scale.io.output.provenance import Provenance
from menagerie_scale.report.terminal import (
    NO_BLANK_LINES,
    Blocks,
    Cut,
    count_of_notes,
    doubts,
    joined,
    numbered,
    outcome,
    passage,
    tabulated,
)
from menagerie_scale.report.view import Overview, Section, Statement, anchor
from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.report.wording.table import Cell, Row, Table, figure
from menagerie_scale.results.stored import StoredResult
from menagerie_scale.text import Prose, listing, visible

if TYPE_CHECKING:
    from menagerie_scale.analyses.identification.plots import SearchPlots

_MOST_GROUPS_SHOWN = 8


@dataclass(frozen=True)
class GroupSearches:
    """The searches of one group of subjects, or under one condition, against the whole gallery.

    Attributes
    ----------
    mated_searches, unmated_searches : int
    rank_1 : float or None
    rates : SearchRates or None
        At the given threshold, or else at the strictest operating point with 30 false positives.
    """

    mated_searches: int
    unmated_searches: int
    rank_1: float | None
    rates: SearchRates | None


@dataclass(frozen=True, kw_only=True, repr=False)
class IdentificationResult(Identification, StoredResult):
    """The figures of identification.json as attributes. `print` gives the summary.

    Attributes
    ----------
    gallery_size, mated_searches, unmated_searches, cmc, at_threshold, operating_points, ...
        See `analyses.identification.result.Identification` for each.
    polarity : {"similarity", "distance"}
    groups : dict
        By column of `by` and then by value, a `GroupSearches`.
    requirements : tuple of Judgement
        What became of each condition in `require`.
    findings : tuple of Finding
        What is odd about the data.
    provenance : Provenance
        What was read, and with which options.
    """

    file_name = "identification.json"

    polarity: Literal["similarity", "distance"]
    groups: dict[Prose, dict[Prose, GroupSearches]]
    requirements: tuple[Judgement, ...]
    findings: tuple[Finding, ...]
    provenance: Provenance

    @property
    def plot(self) -> "SearchPlots":
        """Matplotlib figures: `plot.cmc()`, `plot.open_set()` and `plot.projection()`."""
        from menagerie_scale.analyses.identification.plots import SearchPlots  # It loads slowly.

        return SearchPlots(self)

    @property
    def _outcomes(self) -> list[RequirementsView]:
        no_audit: Any = None
        return [RequirementsView(self.requirements, no_audit)] if self.requirements else []

    def _group_tables(self) -> Iterator[Table]:
        for column, groups in self.groups.items():
            rows: list[Row] = [
                {
                    "Value": Cell(visible(name), "name"),
                    "Mated": figure(group.mated_searches),
                    "Unmated": figure(group.unmated_searches),
                    "Rank 1": figure(group.rank_1, rate),
                    **(wording.rate_cells(group.rates) if group.rates else {}),
                }
                for name, group in groups.items()
            ]
            rates = next(iter(groups.values())).rates
            at = f", at the threshold {wording.score(rates.threshold)}" if rates else ""
            expendable = ["Selectivity", "Rank 1", "Mated", "Unmated"]
            yield Table(f"Searches by {column}{at}", rows, sortable=True, expendable=expendable)

    def failures(self) -> list[str]:
        return [failure for each in self._outcomes for failure in each.failures()]

    def summary_blocks(self) -> Blocks:
        title = f"Identification in {wording.searches(self.mated_searches + self.unmated_searches)}"
        headline = wording.headline(self)
        details = [wording.ranks_text(self), *wording.worst_text(self.menagerie)]
        return {
            "input": passage(title, [self.provenance.read_as, wording.scope(self)]),
            "doubts": doubts(self.findings),
            "conclusion": passage(headline, details) or headline,
            "rates": tabulated(wording.rates_table(self)),
            "groups": joined(map(_first_groups, self._group_tables())),
            "galleries": tabulated(wording.gallery_table(self.projections)),
            "targets": tabulated(wording.targets_table(self.projections, is_short=True)),
            "animals": tabulated(wording.animals_table(self.menagerie)),
            "pairs": tabulated(wording.pairs_table(self.menagerie, most=3)),
            "left out": passage("Left out", list(self.left_out)),
            "notes": passage("Also noticed", messages(self.findings, changes_answer=False)),
            "steps": numbered(view.steps(self)),
            "outcome": joined(block for each in self._outcomes for block in each.summary()),
        }

    def summary_cuts(self) -> Iterator[Cut]:
        def without_notes(table: Table) -> str:
            return tabulated(replace(table, notes=[]))

        yield "targets", ""
        yield "pairs", ""
        yield "animals", without_notes(wording.animals_table(self.menagerie))
        yield "left out", ""
        yield "outcome", outcome(self.overview().banner, is_short=True)
        yield "notes", count_of_notes(len(messages(self.findings, changes_answer=False)))
        yield NO_BLANK_LINES
        yield "doubts", doubts(self.findings, is_short=True)
        yield "conclusion", wording.headline(self)
        yield "rates", without_notes(wording.rates_table(self))
        for name in ("animals", "groups", "galleries"):
            yield name, ""

    def overview(self) -> Overview:
        tiles = [(f"{self.mated_searches + self.unmated_searches:,}", "searches")]
        if self.gallery_size:
            tiles.append((f"{self.gallery_size:,}", "subjects in the gallery"))
        if self.cmc:
            tiles.append((rate(self.cmc[0]), "of mates at rank 1"))
        worst = wording.worst_text(self.menagerie)
        return Overview(
            title="Identification",
            subtitle=listing([source.name for source in self.provenance.sources[:3]]),
            headline=wording.headline(self),
            conclusion=[wording.scope(self), *messages(self.findings, changes_answer=False)],
            tiles=tiles,
            worst_served=[Statement(text, anchor("Menagerie")) for text in worst],
            steps=view.steps(self),
            caveats=messages(self.findings, changes_answer=True),
            banner=next((each.banner() for each in self._outcomes), None),
        )

    def sections(self) -> list[Section]:
        outcomes = [section for each in self._outcomes for section in each.sections(None)]
        lead = f"By menagerie-scale {self.provenance.version}. The figures are in {self.file_name}."
        return [
            *view.sections(self, self.plot),
            Section(
                "Groups", "By who searches, against the whole gallery.", [*self._group_tables()]
            ),
            *outcomes,
            Section("Input", lead, [self.provenance.read_as]),
        ]

    def __repr__(self) -> str:
        searches = wording.searches(self.mated_searches + self.unmated_searches)
        return f"<IdentificationResult of {searches}: {wording.headline(self)}>"


def _first_groups(table: Table) -> str:
    notes = ["The report has the others."] if len(table.rows) > _MOST_GROUPS_SHOWN else []
    return tabulated(replace(table, rows=table.rows[:_MOST_GROUPS_SHOWN], notes=notes))

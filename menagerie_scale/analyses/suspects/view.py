"""Suspect identities: whose records to check by hand."""

from dataclasses import replace
from operator import attrgetter
from typing import Any

from menagerie_scale.analyses.suspects.result import LISTED, SuspectPair, Suspects
from menagerie_scale.analyses.ties import reordered
from menagerie_scale.report.section import Section
from menagerie_scale.report.terminal import tabulated
from menagerie_scale.report.view import View
from menagerie_scale.report.wording.numbers import score
from menagerie_scale.report.wording.table import Cell, Table, figure, identifier, out_of
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.finding import Finding
from menagerie_scale.text import plural

_UNTESTED = "Leads to check, not findings: something heads these lists in every system."


class SuspectsView(View[Suspects]):
    def summary(self) -> list[str]:
        return [tabulated(_short_table(self.own, self.figures, each=2))]

    def sections(self, plots: Any) -> list[Section]:
        lead = f"Some errors lie in the records, and not in the matcher. {_UNTESTED}"
        tables = [_pairs_table(self.own, self.figures), _comparisons_table(self.own, self.figures)]
        return [Section("Suspect identities", lead, tables)]

    def without_id_order(self) -> tuple[Suspects, list[Finding]]:
        score = attrgetter("score")
        pairs = [_in_order(pair) for pair in self.own.impostor_pairs]
        best, of_pairs = reordered(pairs, score, LISTED, "most alike pairs of subjects")
        worst, of_comparisons = reordered(
            self.own.genuine_comparisons, score, LISTED, "least alike genuine comparisons"
        )
        return Suspects(best, worst), of_pairs + of_comparisons


def _in_order(pair: SuspectPair) -> SuspectPair:
    if pair.subject_id < pair.other_subject_id:
        return pair
    swapped = {}
    for name in ("subject_id", "false_matches_with_others", "genuine_mean"):
        swapped[name] = getattr(pair, f"other_{name}")
        swapped[f"other_{name}"] = getattr(pair, name)
    return replace(pair, **swapped)


def _short_table(suspects: Suspects, figures: Figures, each: int) -> Table:
    """Show only comparisons that are errors at the system threshold."""
    pairs: list[list[Cell | str]] = [
        [
            "Enrolled twice?",
            _score(pair.score, figures),
            plural(pair.false_matches, "false accept"),
            identifier(f"{pair.subject_id} and {pair.other_subject_id}"),
        ]
        for pair in suspects.impostor_pairs[:each]
        if pair.false_matches
    ]
    # One wrong sample spoils several comparisons, which would fill so short a list.
    worst = {c.subject_id: c for c in reversed(suspects.genuine_comparisons) if c.rejected}
    comparisons: list[list[Cell | str]] = [
        [
            "Wrong label?",
            _score(comparison.score, figures),
            plural(comparison.false_non_matches, "false reject"),
            identifier(comparison.subject_id),
        ]
        for comparison in suspects.genuine_comparisons
        if worst.get(comparison.subject_id) is comparison
    ]
    return Table(
        "Suspect identities",
        ["", "Score", "Errors", "Subjects"],
        pairs + comparisons[:each],
        [_UNTESTED],
    )


def _score(value: float | None, figures: Figures) -> Cell:
    return figure(value, lambda known: score(known, figures))


def _pairs_table(suspects: Suspects, figures: Figures) -> Table:
    return Table(
        "Perhaps one person enrolled twice: the most alike pairs of subjects",
        [
            *("Subject A", "Subject B", "Best score", "A's mean genuine", "B's mean genuine"),
            *("False accepts together", "A's with others", "B's with others"),
        ],
        [
            [
                identifier(pair.subject_id),
                identifier(pair.other_subject_id),
                _score(pair.score, figures),
                _score(pair.genuine_mean, figures),
                _score(pair.other_genuine_mean, figures),
                figure(pair.false_matches),
                figure(pair.false_matches_with_others),
                figure(pair.other_false_matches_with_others),
            ]
            for pair in suspects.impostor_pairs
        ],
        [
            "One person under two ids scores about as well as a genuine comparison, and does so "
            "again and again. Many false accepts with others point to a lamb or a wolf instead."
        ],
        sortable=True,
    )


def _comparisons_table(suspects: Suspects, figures: Figures) -> Table:
    listed = suspects.genuine_comparisons
    samples = {
        "Probe sample": [comparison.probe_sample_id for comparison in listed],
        "Reference sample": [comparison.reference_sample_id for comparison in listed],
    }
    samples = {heading: ids for heading, ids in samples.items() if any(ids)}
    return Table(
        "Perhaps a wrong label: the least alike genuine comparisons",
        ["Subject", *samples, "Score", "Rejected", "Subject's mean", "Subject's false rejects"],
        [
            [
                identifier(comparison.subject_id),
                *(identifier(ids[place] or "") for ids in samples.values()),
                _score(comparison.score, figures),
                "yes" if comparison.rejected else "no",
                _score(comparison.genuine_mean, figures),
                out_of(comparison.false_non_matches, comparison.genuine_scores),
            ]
            for place, comparison in enumerate(listed)
        ],
        [
            "A sample filed under the wrong person scores like an impostor, while the subject's "
            "other samples score well. A sample that recurs here is the one to look at."
        ],
        sortable=True,
    )

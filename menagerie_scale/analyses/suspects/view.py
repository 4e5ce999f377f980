"""Suspect identities: whose records to check by hand."""

from menagerie_scale.report.wording.numbers import score
from menagerie_scale.report.wording.table import Cell, Table, figure, identifier, out_of
from menagerie_scale.stats.figures import Figures
from menagerie_scale.text import plural

UNTESTED = "Leads to check, not findings: something heads these lists in every system."


def short_table(figures: Figures, each: int) -> Table:
    """Only comparisons that are errors at the system threshold."""
    suspects = figures.suspects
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
        [UNTESTED],
    )


def _score(value: float | None, figures: Figures) -> Cell:
    return figure(value, lambda known: score(known, figures))


def pairs_table(figures: Figures) -> Table:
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
            for pair in figures.suspects.impostor_pairs
        ],
        [
            "One person under two ids scores about as well as a genuine comparison, and does so "
            "again and again. Many false accepts with others point to a lamb or a wolf instead."
        ],
        sortable=True,
    )


def comparisons_table(figures: Figures) -> Table:
    listed = figures.suspects.genuine_comparisons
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

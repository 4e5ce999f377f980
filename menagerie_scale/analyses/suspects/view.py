"""Suspect identities: whose records to check by hand."""

from dataclasses import replace
from operator import attrgetter
from typing import Any

from menagerie_scale.analyses.suspects.result import LISTED, Confusion, SuspectPair, Suspects
from menagerie_scale.analyses.suspects.standing_out import standing_out_in
from menagerie_scale.analyses.ties import in_order_of_names, reordered
from menagerie_scale.findings import Finding
from menagerie_scale.report.terminal import tabulated
from menagerie_scale.report.view import ConfusedPair, Section, Step, Urgency, View, anchor
from menagerie_scale.report.wording.part_rates import quoted
from menagerie_scale.report.wording.table import (
    Row,
    Table,
    counted_subjects_cell,
    figure,
    identifier,
    out_of,
    score_cell,
    subject_cell,
)
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.watch_list import WATCHED
from menagerie_scale.text import plural

_TITLE = "Suspect identities"
_UNTESTED = "Leads to check, not findings: something heads these lists in every system."


class SuspectsView(View[Suspects]):
    def steps(self) -> list[Step]:
        by_count, by_score = standing_out_in(self.figures, self.own.impostor_pairs)
        if not (pairs := by_count + by_score):
            return []
        first = pairs[0]
        ids = [first.subject_id, first.other_subject_id]
        text = f"Check whether {quoted(ids[0])} and {quoted(ids[1])} are one person"
        if by_count:
            text += f" enrolled twice: they share {first.false_matches:,} false accepts."
        else:
            text += ", or a sample is misfiled: their best score is far beyond other pairs'."
        if len(pairs) > 1:
            text += f" Check {plural(len(pairs) - 1, 'more such pair')} too."
        return [Step(text, anchor(_TITLE), Urgency.RECORDS, ids)]

    def summary(self) -> list[str]:
        return [tabulated(_short_table(self.own, self.figures, each=2))]

    def sections(self, plots: Any) -> list[Section]:
        lead = f"Some errors lie in the records, and not in the matcher. {_UNTESTED}"
        tables = [_pairs_table(self.own, self.figures), _comparisons_table(self.own, self.figures)]
        tables.append(_confusions_table(self.own, self.figures))
        return [Section(_TITLE, lead, tables)]

    def confused_pairs(self) -> list[ConfusedPair]:
        known: dict[frozenset[str], SuspectPair | Confusion] = {
            frozenset([pair.subject_id, pair.other_subject_id]): pair
            for pair in self.own.impostor_pairs
        }
        for subject_id, others in self.own.confusions.items():
            known |= {frozenset([subject_id, other.subject_id]): other for other in others}
        pairs = [ConfusedPair(sorted(ids), p.false_matches, p.score) for ids, p in known.items()]
        return sorted(pairs, key=lambda pair: -pair.false_matches)

    def without_id_order(self) -> tuple[Suspects, list[Finding]]:
        score = attrgetter("score")
        pairs = [_in_order(pair) for pair in self.own.impostor_pairs]
        best, of_pairs = reordered(pairs, score, LISTED, "most alike pairs of subjects")
        worst, of_comparisons = reordered(
            self.own.genuine_comparisons, score, LISTED, "least alike genuine comparisons"
        )
        confusions = _without_ties(self.own, self.figures)
        return Suspects(best, worst, confusions), of_pairs + of_comparisons


def _without_ties(suspects: Suspects, figures: Figures) -> dict[str, tuple[Confusion, ...]]:
    """Real ids chose among equals at the end of a watch list, so those are left out."""
    watched = {
        subject.subject_id
        for listed in vars(figures.watch_list).values()
        for subject in reordered(listed, attrgetter("standing"), max(len(listed), WATCHED), "")[0]
    }
    return {
        subject_id: in_order_of_names(people, attrgetter("false_matches", "score"))
        for subject_id, people in sorted(suspects.confusions.items())
        if subject_id in watched
    }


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
    pairs: list[Row] = [
        {
            "": "Enrolled twice?",
            "Score": score_cell(pair.score, figures),
            "Errors": plural(pair.false_matches, "false accept"),
            "Subjects": identifier(f"{pair.subject_id} and {pair.other_subject_id}"),
        }
        for pair in suspects.impostor_pairs[:each]
        if pair.false_matches
    ]
    # One wrong sample spoils several comparisons, which would fill so short a list.
    worst = {c.subject_id: c for c in reversed(suspects.genuine_comparisons) if c.rejected}
    comparisons: list[Row] = [
        {
            "": "Wrong label?",
            "Score": score_cell(comparison.score, figures),
            "Errors": plural(comparison.false_non_matches, "false reject"),
            "Subjects": subject_cell(comparison.subject_id),
        }
        for comparison in suspects.genuine_comparisons
        if worst.get(comparison.subject_id) is comparison
    ]
    return Table(_TITLE, pairs + comparisons[:each], [_UNTESTED])


def _pairs_table(suspects: Suspects, figures: Figures) -> Table:
    rows: list[Row] = [
        {
            "Subject A": subject_cell(pair.subject_id),
            "Subject B": subject_cell(pair.other_subject_id),
            "Best score": score_cell(pair.score, figures),
            "A's mean genuine": score_cell(pair.genuine_mean, figures),
            "B's mean genuine": score_cell(pair.other_genuine_mean, figures),
            "False accepts together": figure(pair.false_matches),
            "A's with others": figure(pair.false_matches_with_others),
            "B's with others": figure(pair.other_false_matches_with_others),
        }
        for pair in suspects.impostor_pairs
    ]
    note = (
        "One person under two ids scores about as well as a genuine comparison, and does so "
        "again and again. Many false accepts with others point to a lamb or a wolf instead."
    )
    title = "Perhaps one person enrolled twice: the most alike pairs of subjects"
    return Table(title, rows, [note], sortable=True)


def _comparisons_table(suspects: Suspects, figures: Figures) -> Table:
    probes = any(each.probe_sample_id for each in suspects.genuine_comparisons)
    references = any(each.reference_sample_id for each in suspects.genuine_comparisons)
    rows: list[Row] = [
        {
            "Subject": subject_cell(each.subject_id),
            "Probe sample": identifier(each.probe_sample_id or "") if probes else None,
            "Reference sample": identifier(each.reference_sample_id or "") if references else None,
            "Score": score_cell(each.score, figures),
            "Rejected": "yes" if each.rejected else "no",
            "Subject's mean": score_cell(each.genuine_mean, figures),
            "Subject's false rejects": out_of(each.false_non_matches, each.genuine_scores),
        }
        for each in suspects.genuine_comparisons
    ]
    note = (
        "A sample filed under the wrong person scores like an impostor, while the subject's "
        "other samples score well. A sample that recurs here is the one to look at."
    )
    title = "Perhaps a wrong label: the least alike genuine comparisons"
    return Table(title, rows, [note], sortable=True)


def _confusions_table(suspects: Suspects, figures: Figures) -> Table:
    by_count = sorted(suspects.confusions.items(), key=lambda item: -item[1][0].false_matches)
    rows: list[Row] = [
        {
            "Subject": subject_cell(subject_id),
            "Most often with": subject_cell(first.subject_id),
            "False accepts": figure(first.false_matches),
            "Best score": score_cell(first.score, figures),
            "Then with": counted_subjects_cell(
                {each.subject_id: each.false_matches for each in others}
            ),
        }
        for subject_id, (first, *others) in by_count
    ]
    note = (
        "Many false accepts with one person suggest a look-alike or a second enrolment; a few with "
        "each of many, a lamb or a wolf. The errors command lists the comparisons themselves."
    )
    return Table("Whom the subjects on the watch list are taken for", rows, [note], sortable=True)

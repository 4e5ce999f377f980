"""The lists of suspects and of samples, with no trace of the order of the real ids.

That order settled ties, and so also which of several equals made the end of a full list. Unlike
the watch list, these lists cannot be filled again from the subject table.
"""

from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from itertools import groupby
from typing import Any, TypeVar

from menagerie_scale.analyses.sample_effects.result import SampleEffects, WorstSample
from menagerie_scale.analyses.sample_effects.sums import WORST_SAMPLES
from menagerie_scale.analyses.suspects.result import LISTED, SuspectPair, Suspects
from menagerie_scale.checks.finding import Finding
from menagerie_scale.results.pseudonyms.order import TIE_DECIMALS
from menagerie_scale.stats.figures import Figures
from menagerie_scale.text import listing

Lead = TypeVar("Lead", bound=Any)


def reordered_leads(figures: Figures) -> Figures:
    """The ids in `figures` are pseudonyms already."""
    emptied: list[str] = []

    def settled(
        name: str, leads: Sequence[Lead], tie: Callable[[Lead], Any], full: int = LISTED
    ) -> tuple[Lead, ...]:
        runs = [sorted(equals, key=_ids) for _, equals in groupby(leads, tie)]
        # Scores that never tie within the list are taken not to tie across its end.
        if len(runs) < len(leads) == full:
            runs.pop()
            emptied.extend([] if runs else [name])
        return tuple(lead for run in runs for lead in run)

    pairs = [_in_order(pair) for pair in figures.suspects.impostor_pairs]
    suspects = Suspects(
        settled("most alike pairs of subjects", pairs, _score),
        settled("least alike genuine comparisons", figures.suspects.genuine_comparisons, _score),
    )
    if effects := figures.sample_effects:
        goats, lambs, wolves = (
            replace(
                test,
                worst_samples=settled("worst samples", test.worst_samples, standing, WORST_SAMPLES),
            )
            for test, standing in (
                (effects.goats, _genuine_standing),
                (effects.lambs, _impostor_standing),
                (effects.wolves, _impostor_standing),
            )
        )
        effects = SampleEffects(goats, lambs, wolves)
    findings = (*figures.findings, *([_withheld(emptied)] if emptied else []))
    return replace(figures, suspects=suspects, sample_effects=effects, findings=findings)


def _ids(lead: Any) -> tuple[str, ...]:
    return tuple(value for value in astuple(lead) if isinstance(value, str))


def _score(lead: Any) -> float:
    return float(lead.score)


def _impostor_standing(sample: WorstSample) -> tuple[int, float | None]:
    percentile = sample.mean_percentile
    return sample.errors, percentile and round(percentile, TIE_DECIMALS)


def _genuine_standing(sample: WorstSample) -> tuple[int, float | None]:
    return sample.errors + sample.failures, _impostor_standing(sample)[1]


def _in_order(pair: SuspectPair) -> SuspectPair:
    if pair.subject_id < pair.other_subject_id:
        return pair
    values = vars(pair)
    own = [name for name in values if f"other_{name}" in values]
    swapped = {name: values[f"other_{name}"] for name in own}
    return replace(pair, **swapped, **{f"other_{name}": values[name] for name in own})


def _withheld(lists: list[str]) -> Finding:
    return Finding(
        "withheld_ties",
        f"A full list of the {listing(list(dict.fromkeys(lists)))} ties for first place. It is "
        "withheld, since the choice among equals would betray the order of the real ids. An audit "
        "without --pseudonymize shows it.",
        changes_answer=False,
    )

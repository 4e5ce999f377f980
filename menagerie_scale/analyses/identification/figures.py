"""From the searches to the figures of identification."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from menagerie_scale.analyses.identification.animals import loose_threshold, menagerie
from menagerie_scale.analyses.identification.projection import Projector
from menagerie_scale.analyses.identification.rates import LEAST_ERRORS, Rates
from menagerie_scale.analyses.identification.result import Identification, main_point
from menagerie_scale.analyses.identification.searching import Searcher
from menagerie_scale.analyses.identification.trial import Gallery, SearchTrial, Shape, Unlogged
from menagerie_scale.stats.arrays import Flags, in_units
from menagerie_scale.text import listing

SHOWN_RANKS = (1, 5, 10, 50)
_MOST_THREADS = 3
"""Each thread holds a few numbers for every search."""


class Questions(NamedTuple):
    """`sizes` add projections, `targets` operating points, and `ranks` intervals of the CMC."""

    top: int
    alpha: float
    withhold_mates: bool = False
    sizes: Sequence[int] = ()
    targets: Sequence[float] = ()
    ranks: Sequence[int] = ()


class Identified(NamedTuple):
    figures: Identification
    trial: SearchTrial
    is_open: Flags
    """Flags the searches that give the FPIR."""
    threshold: float | None
    """The given one, or else that of the strictest operating point with enough errors."""


def identified(
    searcher: Searcher, gallery: Gallery, shape: Shape, unlogged: Unlogged | None, asked: Questions
) -> Identified:
    trial = SearchTrial(searcher, gallery, shape, unlogged)
    left_out: list[str] = []
    is_open = _open_searches(trial, asked.withhold_mates, left_out)
    rates = Rates(trial, asked.top, is_open)
    given = _given_threshold(trial, left_out)
    by_target = _thresholds(rates, asked.targets, left_out)
    loose = loose_threshold(trial)
    if searcher.count_at([t for t in (given, loose, *by_target.values()) if t is not None]):
        # The searches were made again, perhaps in another order.
        del trial, rates
        return identified(searcher, gallery, shape, unlogged, asked)

    cmc = rates.cmc()
    ranks = {min(rank, len(cmc)) for rank in (*SHOWN_RANKS, asked.top, *asked.ranks)} - {0}
    with ThreadPoolExecutor(min(searcher.job.runtime.budget.threads, _MOST_THREADS)) as pool:
        animals = pool.submit(menagerie, rates, given, loose, asked.alpha)
        cmc_intervals = pool.submit(rates.cmc_intervals, sorted(ranks))
        at_given = None if given is None else pool.submit(rates.at, given)
        points = tuple(pool.map(rates.at, by_target.values(), by_target.keys()))
    main = given
    if main is None and (point := main_point(None, points)):
        main = trial.sign * point.threshold
    projector = None
    if main is not None and len(rates.open) and (trial.gallery_size or 0) > 1:
        projector = Projector(rates, main)
    elif asked.sizes:
        left_out.append("The projection takes a whole gallery, an FPIR and a threshold.")
    if trial.known_ranks is not None:
        left_out.append(_unknown_ranks(trial, asked.top))
    figures = Identification(
        kind=trial.kind,
        list_length=trial.length,
        gallery_size=trial.gallery_size,
        mated_searches=len(rates.mated),
        unmated_searches=len(trial.codes) - len(rates.mated),
        failed_searches=int(np.count_nonzero(trial.is_empty)),
        mates_withheld=bool((is_open & trial.is_mated).any()),
        top=asked.top,
        cmc=cmc,
        cmc_intervals=cmc_intervals.result(),
        at_threshold=at_given.result() if at_given else None,
        operating_points=points,
        open_set=rates.curve(),
        projections=tuple(map(projector.with_targets, asked.sizes)) if projector else (),
        gallery_curve=projector.curve(max(asked.sizes, default=1)) if projector else (),
        menagerie=animals.result(),
        left_out=tuple(left_out),
    )
    return Identified(figures, trial, is_open, main)


def _open_searches(trial: SearchTrial, withhold_mates: bool, left_out: list[str]) -> Flags:
    """Without unmated searches, each search stands for one whose mate is not enrolled."""
    is_unmated = ~trial.is_mated
    if is_unmated.any() and not withhold_mates:
        return is_unmated
    if trial.kind == "partial":
        left_out.append("The FPIR with mates withheld takes searches of a whole gallery.")
    elif (trial.is_cut & (trial.searches.best == -np.inf)).any():
        left_out.append("The FPIR with mates withheld takes lists that hold more than the mate.")
    else:
        return np.ones(len(is_unmated), np.bool_)
    return is_unmated


def _given_threshold(trial: SearchTrial, left_out: list[str]) -> float | None:
    if trial.threshold is None or trial.threshold >= trial.least_threshold:
        return trial.threshold
    given, floor = trial.in_units(trial.threshold), in_units(float(trial.ends.min()), trial.sign)
    left_out.append(
        f"The rates at {given:g} take scores that the lists lack: they end at {floor:g}."
    )
    return None


def _thresholds(rates: Rates, more: Sequence[float], left_out: list[str]) -> dict[float, float]:
    """Return the threshold of each target FPIR that the searches can show."""
    searches = rates.alarms.total
    decades = [float(f"1e-{power}") for power in range(1, len(str(searches)) + 1)]
    targets = [
        t for t in sorted({*decades, *more}, reverse=True) if rates.allowed(t) >= LEAST_ERRORS
    ]
    thresholds = {target: rates.threshold_allowing(rates.allowed(target)) for target in targets}
    if beyond := [f"{target:g}" for target, found in thresholds.items() if found is None]:
        left_out.append(f"An FPIR of {listing(beyond, 'or')} takes scores that the lists lack.")
    if searches:
        unseen = max(t for t in [*decades, decades[-1] / 10] if t not in targets)
        left_out.append(
            f"An FPIR of {unseen:g} takes {LEAST_ERRORS / unseen:,.0f} searches without a mate, "
            f"and there are {searches:,}."
        )
    return {target: found for target, found in thresholds.items() if found is not None}


def _unknown_ranks(trial: SearchTrial, top: int) -> str:
    known = trial.known_ranks
    if not known:
        return "The CMC takes the ranks of the mates that score too low to be listed."
    reason = f"The CMC beyond rank {known} takes longer lists."
    if trial.kind == "top-k" and top > known:
        reason += f" The FNIR counts such mates as outside the top {top}."
    return reason

"""Tell whole scores from each search's best, from those above a floor, and from chosen pairs."""

from collections.abc import Iterator

import numpy as np
import scipy

from menagerie_scale.analyses.identification.hashed_ids import among
from menagerie_scale.analyses.identification.searching import Searcher
from menagerie_scale.analyses.identification.trial import Gallery, Shape, gallery_sizes
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.kernels.candidates import Searches
from menagerie_scale.stats.arrays import Floats

NEARLY_ALL = 0.9
_MOST_FAILURES = 0.25
_FEWEST_LISTS = 50
_MOST_CROWDED = 0.4
_LEAST_FILL = 0.6
"""The median list over the longest, if each subject's templates are listed as one row."""
STANDARD_ERRORS = 4


def judge_shape(searcher: Searcher, gallery: Gallery) -> tuple[Shape, list[Finding]]:
    if searcher.source.cross_match:
        return Shape("whole"), []
    searches, set_aside = searcher.searches, searcher.found.set_aside
    doubts = list(_doubts_of_rows(searcher))
    lengths = searches.lengths
    longest, has_rows = int(lengths.max()), lengths > 0
    if not longest:
        raise InputError(f"{searcher.source.name}: every score is a failure. Check the column.")
    met, sizes = searches.met[has_rows], gallery_sizes(searcher, gallery)[has_rows]
    is_nearly_whole = (met + searches.has_mate[has_rows]).sum() >= NEARLY_ALL * sizes.sum()
    # A search does not meet the other fingers of its own person, whose rows were set aside.
    unmet, allowed = sizes - met, set_aside["other_instances"]
    meets_all = unmet.sum() <= len(met) + allowed and (
        (unmet - among(searches.subject[has_rows], gallery.subjects)).sum() <= allowed
    )
    has_scores = searches.scored.sum() >= (1 - _MOST_FAILURES) * met.sum()
    if meets_all and has_scores:
        return Shape("whole"), doubts

    def chosen_pairs(evidence: str) -> tuple[Shape, list[Finding]]:
        return Shape("partial"), [*doubts, not_searches(searcher, gallery, f", and {evidence}")]

    rows = lengths + searches.blanks
    is_padded = bool(searches.blanks.any() and rows.min() == rows.max()) and not meets_all
    is_short = has_rows & (lengths < longest)
    if (longest - lengths[is_short]).sum() <= set_aside["excluded"] + allowed:
        if not is_nearly_whole and (evidence := _sign_of_design(searches, gallery, longest)):
            return chosen_pairs(evidence)
        # One candidate a search is also what a high floor leaves.
        is_floor = longest == 1 and _may_be_floored(searches.best[searches.scored > 0])
        return Shape("floor" if is_floor else "top-k", longest, is_padded), doubts
    if is_padded:
        return Shape("floor", int(rows[0]), is_padded), doubts

    ends = searches.lowest[is_short & (searches.scored > 0)]
    is_whole_but_few = is_nearly_whole and has_scores
    if _may_be_floored(ends) and not (is_whole_but_few and len(ends) < _FEWEST_LISTS):
        counts = np.bincount(lengths)
        is_capped = counts[-1] > 2 * counts[-2] + 2
        return Shape("floor", longest if is_capped else None), doubts
    if is_whole_but_few:
        message = "Some searches lack a few of the gallery's subjects, who count as not returned."
        return Shape("whole"), [*doubts, Finding("incomplete_searches", message, False)]
    # A system may cut at its best templates, and then list each of their subjects once.
    lean, error, of_tail = lean_of_lists(searches)
    are_tails = lean - STANDARD_ERRORS * error > of_tail / 3
    if gallery.is_listed and are_tails and np.median(lengths) > _LEAST_FILL * longest:
        return Shape("top-k", longest), doubts
    return chosen_pairs("the lists differ in length, and no one score cuts them off")


def not_searches(searcher: Searcher, gallery: Gallery, evidence: str) -> Finding:
    searches = searcher.searches
    usual = np.median(searches.scored + (searches.mate > -np.inf))
    message = (
        f"The rows seem to be no searches of a gallery: a probe meets about {usual:,.0f} of the "
        f"{len(gallery.subjects):,} subjects{evidence}. Ranks among so few rivals would flatter "
        "the system. Give whole scores, or embeddings. A list of pairs to verify needs a plain "
        "`menagerie audit`, and each search's best candidates need `menagerie identify` with "
        "--enrolled."
    )
    return Finding("not_searches", message, changes_answer=True)


def _doubts_of_rows(searcher: Searcher) -> Iterator[Finding]:
    searches, conflicts = searcher.searches, searcher.found.set_aside["label_conflicts"]
    repeats = searches.rows > searches.scored + (searches.mate > -np.inf)
    if repeats.any() and not searcher.names_searches:
        message = (
            f"{np.count_nonzero(repeats):,} subjects meet the same reference more than once, and "
            "no column tells their searches apart, so each would get the best of all their "
            "searches. Name the column of the searches with --probe-sample, or pick the subject "
            "out of a search's id with --subject-pattern."
        )
        yield Finding("merged_searches", message, changes_answer=True)
    if conflicts:
        message = f"The labels of {conflicts:,} rows contradict the subject ids, which decide."
        yield Finding("label_conflicts", message, changes_answer=True)


def _may_be_floored(scores: Floats) -> bool:
    return len(scores) < _FEWEST_LISTS or _is_crowded(scores)


def _is_crowded(scores: Floats) -> bool:
    """Whether scores are densest at their lowest, as above a floor, and have no tail there."""
    least, low, quarter, upper = np.quantile(scores, [0, 0.1, 0.25, 0.75])
    return bool(low - least <= _MOST_CROWDED * (upper - quarter))


def lean_of_lists(searches: Searches) -> tuple[float, float, float]:
    """Return how far a list's mean lies below its middle, its error, and what a tail would give."""
    long = np.flatnonzero((searches.scored >= 3) & (searches.best > searches.lowest))[:100_000]
    if len(long) < 2:
        return 0, np.inf, 0
    n, best, lowest = searches.scored[long], searches.best[long], searches.lowest[long]
    lean = (best - searches.total[long] / n) / (best - lowest) - 0.5
    harmonic = scipy.special.digamma(n + 1) + np.euler_gamma
    if_exponential = (harmonic - 1) / (harmonic - 1 / n) - 0.5
    return lean.mean(), lean.std() / np.sqrt(len(long)), if_exponential.mean()


def _sign_of_design(searches: Searches, gallery: Gallery, length: int) -> str:
    """Tell each probe's best candidates from its mate and a fixed number of others."""
    without_mate = np.flatnonzero(~searches.has_mate & (searches.scored > 0))
    if among(searches.subject[without_mate[:10_000]], gallery.subjects).any():
        return ""
    last = searches.has_mate & (searches.scored > 0) & (searches.better == searches.scored)
    if np.count_nonzero(last) >= 10:
        return f"the mate is among the {length} of every probe, even where it scores worst"
    lean, error, of_tail = lean_of_lists(searches)
    if lean + STANDARD_ERRORS * error >= of_tail / 3:
        return ""
    # The best of scores that end at a bound crowd there, and lean neither way.
    has_rivals = searches.scored > 0
    if _is_crowded(-searches.best[has_rivals]) and not _is_crowded(searches.lowest[has_rivals]):
        return ""
    return "their scores are spread like those of subjects drawn at random"

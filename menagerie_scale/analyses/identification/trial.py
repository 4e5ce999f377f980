"""What kind of trial the searches are, who is enrolled, and what the rows can show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy

from menagerie_scale.analyses.identification.result import Kind
from menagerie_scale.analyses.identification.searching import Searcher
from menagerie_scale.engine.candidates import Candidates, Found, Ids, changes, joined, nobody
from menagerie_scale.engine.ids import as_text
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.kernels.candidates import Searches
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.arrays import Counts, Flags, Floats, in_units

_NEARLY_ALL = 0.9
_MOST_FAILURES = 0.25
_FEWEST_LISTS = 50
_LEAST_PILE = 10
_MOST_CROWDED = 0.4
_STANDARD_ERRORS = 4
_FILTER_BITS = 22


def among(hashes: Array, ordered: Array) -> Flags:
    """Flag the hashes that an ascending array has."""
    if not len(ordered):
        return np.zeros(len(hashes), np.bool_)
    is_there: Flags = ordered.take(ordered.searchsorted(hashes), mode="clip") == hashes
    return is_there


def names_of(hashes: Array, parts: Sequence[Ids]) -> pa.Array:
    """Return the id that has each hash."""
    shift, wanted = np.uint64(64 - _FILTER_BITS), np.sort(hashes)
    may_be_wanted = np.zeros(1 << _FILTER_BITS, np.bool_)
    may_be_wanted[wanted >> shift] = True
    ids, found = [], []
    for part in parts:
        places = np.flatnonzero(may_be_wanted.take((part.hashes >> shift).view(np.int64)))
        ids.append(as_text(part.ids.take(from_numpy(places))))
        found.append(part.hashes[places])
    distinct, firsts = np.unique(np.concatenate(found), return_index=True)
    return pa.concat_arrays(ids).take(from_numpy(firsts[distinct.searchsorted(hashes)]))


@dataclass(frozen=True)
class Gallery:
    parts: Sequence[Ids]
    is_listed: bool
    """Whether --enrolled gave it. Otherwise it is the references that the rows name."""
    subjects: Array
    """Their hashes, ascending."""

    @classmethod
    def of(cls, parts: Sequence[Ids], *, is_listed: bool) -> "Gallery":
        hashes = np.concatenate([part.hashes for part in parts])
        hashes.sort()
        is_wanted = changes(hashes) & (hashes != nobody())
        return cls(parts, is_listed, hashes if is_wanted.all() else hashes[is_wanted])

    def references_by_subject(self) -> Array | None:
        """Return numbers that grow with each subject's references, unless all have one."""
        if sum(len(part.hashes) for part in self.parts) == len(self.subjects) and all(
            part.rows is None for part in self.parts
        ):
            return None
        hashes = np.concatenate([part.hashes for part in self.parts])
        rows = np.concatenate(
            [np.ones(len(p.ids)) if p.rows is None else p.rows for p in self.parts]
        )
        is_subject = hashes != nobody()
        return np.bincount(np.unique(hashes[is_subject], return_inverse=True)[1], rows[is_subject])


class Unlogged(NamedTuple):
    """The searches that --searches lists, and the rows do not have."""

    keys: Array
    subjects: Ids
    samples: pa.Array | None


class Shape(NamedTuple):
    kind: Kind
    length: int | None = None
    """The rows at which a list is cut."""
    is_padded: bool = False
    """Whether the system filled up its short lists, and so says that it has no more."""


class SearchTrial:
    """The searches, with all that the figures need. Scores are similarities."""

    def __init__(
        self, searcher: Searcher, gallery: Gallery, shape: Shape, unlogged: Unlogged | None
    ) -> None:
        found, searches = searcher.found, searcher.searches
        self.gallery, self.kind, self.length = gallery, shape.kind, shape.length
        self.sign, self.probe_ids = searcher.reading.sign, list(found.probes)
        self.is_symmetric = searcher.reading.is_symmetric
        self.has_shared_samples = self.is_symmetric or (searches.own > -np.inf).any()
        self.unlogged = len(unlogged.keys) if unlogged else 0
        if unlogged and self.unlogged:
            more = Searches.of(unlogged.keys, unlogged.subjects.hashes, searches.reaching.shape[1])
            searches = joined([searches, more])
            self.probe_ids.append(unlogged.subjects)
        self.searches, self._searcher = searches, searcher
        self.subjects, self.codes = np.unique(searches.subject, return_inverse=True)
        self.in_gallery = among(self.subjects, gallery.subjects)[self.codes]
        self.is_empty = (searches.mate == -np.inf) & (searches.best == -np.inf)
        # Where a sample is searched among the others, its subject may have no other.
        goes_by_rows = self.kind == "partial" or (self.kind == "whole" and self.has_shared_samples)
        self.is_mated = searches.has_mate if goes_by_rows else self.in_gallery
        self._is_padded = shape.is_padded

    @property
    def found(self) -> Found:
        return self._searcher.found

    @property
    def gallery_size(self) -> int | None:
        return None if self.kind == "partial" else len(self.gallery.subjects)

    @cached_property
    def references(self) -> Array | None:
        """In a candidate list, a subject's rows follow their scores and not their references."""
        is_counted = self.kind == "whole" or self.gallery.is_listed
        return self.gallery.references_by_subject() if is_counted else None

    @cached_property
    def ends(self) -> Floats:
        """The lowest score in each list, or infinity if it is empty."""
        searches = self.searches
        mates, rivals = (np.where(s > -np.inf, s, np.inf) for s in (searches.mate, searches.lowest))
        lowest: Floats = np.minimum(mates, rivals)
        return lowest

    @cached_property
    def is_cut(self) -> Flags:
        """Flag the lists that end for want of room, and so may hide candidates who score lower."""
        if self.kind == "top-k" and not self._is_padded:
            return np.asarray(~self.is_empty)
        is_full: Flags = _lengths(self.searches) >= (self.length or np.inf)
        return is_full

    @cached_property
    def least_threshold(self) -> float:
        """The lowest at which the rows are complete. The floor lies a little below their end."""
        if self.kind != "floor":
            return -np.inf
        ends = np.sort(self.ends[~self.is_empty])
        # Among whole numbers, any threshold above 30 means the same as 31.
        step = ends[min(ends.searchsorted(ends[0], "right"), len(ends) - 1)] - ends[0]
        return float(ends[0] - max(ends[:11][-1] - ends[0], 0.999 * step))

    @cached_property
    def known_ranks(self) -> int | None:
        """Return how far the CMC is known, if a missing mate may have any rank beyond."""
        is_missing = self.is_mated & (self.searches.mate == -np.inf)
        if self.kind == "top-k" or self._is_padded:
            is_missing &= self.is_cut
        if self.kind in ("whole", "partial") or not is_missing.any():
            return None
        return int(self.searches.scored[is_missing].min())

    def candidates_from(self, threshold: float) -> Candidates:
        """Return the false candidates that reach it, or the best of them if they are very many."""
        kept = self.found.candidates[0]
        return kept.take(np.flatnonzero(kept.score >= threshold))

    def false_candidates(self, threshold: float) -> Counts:
        """Count them for each search."""
        if threshold > self.found.bar:
            return np.bincount(self.candidates_from(threshold).search, minlength=len(self.codes))
        return self.searches.reaching[:, self._searcher.reading.thresholds.index(threshold)]


def _lengths(searches: Searches) -> Counts:
    lengths: Counts = searches.rows + (searches.own > -np.inf)
    return lengths


def judge_shape(searcher: Searcher, gallery: Gallery) -> tuple[Shape, list[Finding]]:
    """Tell whole scores from the two kinds of candidate list, and those from chosen pairs."""
    if searcher.source.cross_match:
        return Shape("whole"), []
    searches, size = searcher.searches, len(gallery.subjects)
    doubts, lengths = list(_doubts_of_rows(searcher)), _lengths(searches)
    longest, is_listed = int(lengths.max()), lengths > 0
    if not longest:
        raise InputError(f"{searcher.source.name}: every score is a failure. Check the column.")
    named, met = searches.met + searches.has_mate, searches.met[is_listed]
    is_nearly_whole = named[is_listed].mean() >= _NEARLY_ALL * size
    meets_all = met.min() >= size - 1 and bool(
        (met + among(searches.subject[is_listed], gallery.subjects) >= size).all()
    )
    has_scores = searches.scored.sum() >= (1 - _MOST_FAILURES) * met.sum()
    if meets_all and has_scores:
        return Shape("whole"), doubts

    rows = lengths + searches.blanks
    is_padded = bool(searches.blanks.any() and rows.min() == rows.max()) and not meets_all
    is_short = is_listed & (lengths < longest)
    ends = searches.lowest[is_short & (searches.scored > 0)]
    is_floor = not is_nearly_whole if len(ends) < _FEWEST_LISTS else _is_crowded(ends)
    lacking = int((longest - lengths[is_short]).sum())
    if not lacking or lacking <= searcher.found.set_aside["excluded"]:
        shape = Shape("top-k", longest, is_padded)
        if longest == 1:
            # One candidate a search is also what a high floor leaves.
            rivals = searches.best[searches.scored > 0]
            if len(rivals) < _FEWEST_LISTS or _is_crowded(rivals):
                shape = shape._replace(kind="floor")
        sign = "" if is_nearly_whole else _sign_of_design(searches, gallery, longest)
    elif is_floor or is_padded or (len(ends) < _FEWEST_LISTS and not has_scores):
        counts = np.bincount(lengths)
        is_capped = is_padded or counts[-1] > 2 * counts[-2] + 2
        shape, sign = Shape("floor", longest if is_capped else None, is_padded), ""
    elif is_nearly_whole and has_scores:
        message = "Some searches lack a few of the gallery's subjects, who count as not returned."
        return Shape("whole"), [*doubts, Finding("incomplete_searches", message, False)]
    else:
        sign = "the lists differ in length, and no one score cuts them off"
    if sign:
        return Shape("partial"), [*doubts, not_searches(searcher, gallery, f", and {sign}")]
    return shape, doubts


def not_searches(searcher: Searcher, gallery: Gallery, evidence: str) -> Finding:
    searches = searcher.searches
    usual = np.median(searches.scored + (searches.mate > -np.inf))
    message = (
        f"The rows seem to be no searches of a gallery: a probe meets about {usual:,.0f} of the "
        f"{len(gallery.subjects):,} subjects{evidence}. Ranks among so few rivals would flatter "
        "the system. Give whole scores, or embeddings. A list of pairs to verify needs a plain "
        "`menagerie audit`, and one of each search's best candidates needs `menagerie identify`."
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


def pile_at_the_best(searcher: Searcher) -> Iterator[Finding]:
    """Doubt a best score that many searches share, and that stands apart from all the others."""
    mates, rivals = searcher.searches.mate, searcher.searches.best
    best = max(mates.max(), rivals.max())
    of_mates, of_rivals = np.count_nonzero(mates == best), np.count_nonzero(rivals == best)
    if of_rivals >= _LEAST_PILE and searcher.source.cross_match:
        return  # No score that was computed here is a marker.
    if of_rivals < _LEAST_PILE and of_mates < max(_LEAST_PILE, np.isfinite(mates).sum() / 5):
        return
    # A marker hides the best rival of a search, but not the worst.
    others = np.concatenate([mates, rivals, searcher.searches.lowest])
    others = np.unique(others[(others > -np.inf) & (others < best)])
    if len(others) < _LEAST_PILE:
        return
    if best - others[-1] <= max((others[-1] - others[0]) / 10, 3 * np.median(np.diff(others))):
        return
    score = repr(in_units(float(best), searcher.reading.sign)).removesuffix(".0")
    if of_rivals >= _LEAST_PILE:
        message = (
            f"In {of_rivals:,} searches the best false candidate scores {score}, apart from all "
            f"other scores. If that marks a failure, give --missing-score {score}."
        )
        yield Finding("outlying_score", message, changes_answer=True)
    else:
        side = ">=" if searcher.reading.sign > 0 else "<="
        message = (
            f"In {of_mates:,} searches the mate scores {score}, apart from all other scores. If "
            f"those compare a sample with itself, give --self-scores '{side}{score}'."
        )
        yield Finding("genuine_at_best", message, changes_answer=True)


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
    if lean + _STANDARD_ERRORS * error >= of_tail / 3:
        return ""
    # The best of scores that end at a bound crowd there, and lean neither way.
    has_rivals = searches.scored > 0
    if _is_crowded(-searches.best[has_rivals]) and not _is_crowded(searches.lowest[has_rivals]):
        return ""
    return "their scores are spread like those of subjects drawn at random"


def require_side_lists(
    searcher: Searcher, gallery: Gallery, shape: Shape, has_searches: bool
) -> None:
    """Ask for --enrolled or --searches where the rows cannot stand in for them."""
    searches, name = searcher.searches, searcher.source.name
    if shape.kind in ("whole", "partial"):
        return
    named = searches.met + searches.has_mate
    shows_all = named.mean() >= _NEARLY_ALL * len(gallery.subjects)
    needs = []
    if not (gallery.is_listed or shows_all or _is_closed_set(searches, gallery, shape)):
        needs.append(
            "who is enrolled, and a search that missed its mate would pass for one that has none. "
            "List the gallery's subjects in a file, and give it with --enrolled FILE."
        )
    shows_searches = shape.is_padded or shows_all or not _lengths(searches).all()
    if shape.kind == "floor" and not (has_searches or shows_searches):
        needs.append(
            "the searches that found nothing. List every search in a file, and give it with "
            "--searches FILE."
        )
    if needs:
        kept = f"each search's best {shape.length}" if shape.kind == "top-k" else "the best scores"
        asked = " Nor can they show ".join(needs)
        raise InputError(f"{name}: the rows seem to be only {kept}. They cannot show {asked}")


def _is_closed_set(searches: Searches, gallery: Gallery, shape: Shape) -> bool:
    """Whether those who search are just those who are returned, in what are clearly searches."""
    if not np.array_equal(np.unique(searches.subject), gallery.subjects):
        return False
    lean, error, _ = lean_of_lists(searches)
    return shape.kind == "floor" or lean > _STANDARD_ERRORS * error

"""The searches and their gallery: who is mated, and what the rows can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from menagerie_scale.analyses.identification.hashed_ids import among, kinds_of, names_of
from menagerie_scale.analyses.identification.result import Kind
from menagerie_scale.analyses.identification.searching import Searcher
from menagerie_scale.engine.candidates import Candidates, Found, Ids, changes, joined, nobody
from menagerie_scale.kernels.candidates import Searches
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.arrays import Counts, Flags, Floats, in_units

_SAMPLED_SCORES = 1000


@dataclass(frozen=True)
class Gallery:
    parts: Sequence[Ids]
    is_listed: bool
    """Whether --enrolled gave it. Otherwise it is the references that the rows name."""
    subjects: Array
    """Their hashes, ascending."""

    @classmethod
    def of(cls, parts: Sequence[Ids], *, is_listed: bool = False) -> "Gallery":
        hashes = np.concatenate([part.hashes for part in parts])
        hashes.sort()
        is_wanted = changes(hashes) & (hashes != nobody())
        return cls(parts, is_listed, hashes if is_wanted.all() else hashes[is_wanted])

    def references_by_subject(self) -> Array | None:
        """Return numbers that grow with each subject's references, unless all have one."""
        is_each_once = sum(len(part.hashes) for part in self.parts) == len(self.subjects)
        if is_each_once and all(part.rows is None for part in self.parts):
            return None
        hashes = np.concatenate([part.hashes for part in self.parts])
        rows = np.concatenate(
            [np.ones(len(p.ids)) if p.rows is None else p.rows for p in self.parts]
        )
        is_subject = hashes != nobody()
        return np.bincount(np.unique(hashes[is_subject], return_inverse=True)[1], rows[is_subject])


class Instances(NamedTuple):
    """Where each finger or eye is searched only among its like, a code for the kind of each.

    Subjects are in the order of their hashes. `sizes` counts the enrolled subjects of each kind.
    """

    enrolled: Counts
    searching: Counts
    sizes: Counts

    @classmethod
    def of(
        cls, searcher: Searcher, gallery: Gallery, probe_ids: Sequence[Ids]
    ) -> "Instances | None":
        """Return None unless there are several kinds, and no search is seen to meet another."""
        if searcher.options.instance is None:
            return None
        subjects = Gallery.of(probe_ids).subjects
        ids = [names_of(gallery.subjects, gallery.parts), names_of(subjects, probe_ids)]
        kinds = kinds_of(pa.concat_arrays(ids))
        enrolled, searching = np.split(kinds, [len(gallery.subjects)])
        sizes = np.bincount(enrolled, minlength=kinds.max() + 1)
        searches, candidates = searcher.searches, searcher.found.candidates[0]
        by_search = searching[subjects.searchsorted(searches.subject)]
        returned = enrolled[gallery.subjects.searchsorted(candidates.reference)]
        meets_others = (returned != by_search[candidates.search]).any()
        if len(sizes) == 1 or meets_others or (searches.met > sizes[by_search]).any():
            return None
        return cls(enrolled, searching, sizes)


def gallery_sizes(searcher: Searcher, gallery: Gallery) -> Counts:
    """Return how many of the gallery's subjects each search could meet."""
    subjects = searcher.searches.subject
    if instances := Instances.of(searcher, gallery, searcher.found.probes):
        return instances.sizes[instances.searching[np.unique_inverse(subjects).inverse_indices]]
    return np.broadcast_to(len(gallery.subjects), len(subjects))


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
        self.searches = searches
        self._searcher = searcher
        self.subjects, self.codes = np.unique(searches.subject, return_inverse=True)
        self.in_gallery = among(self.subjects, gallery.subjects)[self.codes]
        self.is_empty = (searches.mate == -np.inf) & (searches.best == -np.inf)
        # Where a sample is searched among the others, its subject may have no other.
        goes_by_rows = self.kind == "whole" and self.has_shared_samples
        goes_by_rows |= self.kind == "partial" and not gallery.is_listed
        self.is_mated = searches.has_mate if goes_by_rows else self.in_gallery
        self._is_padded = shape.is_padded
        self.instances = Instances.of(searcher, gallery, self.probe_ids)
        self.threshold = searcher.least_accepted(self.sign, searches.best[:_SAMPLED_SCORES])

    def in_units(self, threshold: float) -> float:
        """Turn a similarity into the input's units. The user's threshold stays as it was given."""
        given = self._searcher.threshold
        if given is not None and threshold == self.threshold:
            return given
        return in_units(threshold, self.sign)

    @property
    def found(self) -> Found:
        return self._searcher.found

    @property
    def gallery_size(self) -> int | None:
        if self.kind == "partial":
            return None
        return int(self.instances.sizes.max()) if self.instances else len(self.gallery.subjects)

    @cached_property
    def references(self) -> Array | None:
        """In a candidate list, a subject's rows follow their scores and not their references."""
        is_counted = self.kind == "whole" or self.gallery.is_listed
        return self.gallery.references_by_subject() if is_counted else None

    @cached_property
    def ends(self) -> Floats:
        """The lowest score in each list, or infinity if it is empty."""
        searches = self.searches
        scores = np.stack([searches.mate, searches.lowest])
        lowest: Floats = scores.min(axis=0, initial=np.inf, where=scores > -np.inf)
        return lowest

    @cached_property
    def is_cut(self) -> Flags:
        """Flag the lists that end for want of room, and so may hide candidates who score lower."""
        if self.kind == "top-k" and not self._is_padded:
            return np.asarray(~self.is_empty)
        is_full: Flags = self.searches.lengths >= (self.length or np.inf)
        return is_full

    @cached_property
    def least_threshold(self) -> float:
        """The lowest at which the rows are complete. The floor lies a little below their end."""
        if self.kind != "floor":
            return -np.inf
        ends = np.sort(self.ends[~self.is_empty])
        # Among whole numbers, any threshold above 30 means the same as 31.
        step = ends[min(ends.searchsorted(ends[0], "right"), len(ends) - 1)] - ends[0]
        # Among other scores, the floor is nearer than the ten next lowest are.
        return float(ends[0] - max(ends[:11].max() - ends[0], 0.999 * step))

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

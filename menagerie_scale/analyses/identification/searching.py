"""Search the gallery, and settle what the rows leave open: polarity, triangles and own samples.

Each is guessed first and judged by the searches, so the usual input is read only once.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from menagerie_scale.analyses.identification.hashed_ids import kinds_of, names_of
from menagerie_scale.checks.sample_ids import judge_sample_ids
from menagerie_scale.engine.candidates import KEPT_CANDIDATES, Found, Reading, search_rows
from menagerie_scale.engine.cross_match.searches import search_tiles
from menagerie_scale.engine.job import Job
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Source
from menagerie_scale.io.rows.where_checks import nothing_kept
from menagerie_scale.kernels.candidates import Searches
from menagerie_scale.options import ReadOptions
from menagerie_scale.stats.arrays import Counts, Floats
from menagerie_scale.stats.precision import least_accepted, were_float32

_STANDARD_ERRORS = 3


@dataclass
class Searcher:
    """Searches a source, and again whenever the way to take its rows changes."""

    job: Job
    source: Source
    options: ReadOptions
    threshold: float | None
    """The user's threshold, in the input's units."""
    lists_gallery: bool

    def __post_init__(self) -> None:
        source = self.source
        polarity = source.named_polarity if source.polarity == "auto" else source.polarity
        has_samples = source.has_probe_samples and source.has_reference_samples
        shares_samples = has_samples and source.sample_ids != "separate"
        self.reading = Reading(1, source.symmetric, shares_samples, (), self.lists_gallery)
        self._in_order = True
        self._take_sign(-1 if polarity == "distance" else 1)
        if not self.found.count:
            if source.conditions:
                raise nothing_kept(source, self.job.runtime)
            raise InputError(f"{source.name}: there are no comparisons. Check that it is whole.")
        if self.reading.shares_samples and not self.names_searches:
            self._search(shares_samples=False)
        if has_samples and not source.symmetric:
            self._mirror_if_triangle()
        if source.polarity == "auto":
            self._settle_polarity()
        if source.sample_ids == "auto" and self._numbers_sides_apart():
            self._search(shares_samples=False)

    @property
    def searches(self) -> Searches:
        return self.found.searches[0]

    @property
    def names_searches(self) -> bool:
        """Whether the probes have sample ids. One id for every probe is only a filler."""
        samples = self.searches.key - self.searches.subject
        return bool((samples != samples[0]).any())

    def _search(self, **changes: object) -> None:
        self.reading = self.reading._replace(**changes)  # type: ignore[arg-type]
        vars(self).pop("found", None)  # Its memory is needed.
        if self.source.cross_match:
            self.found: Found = search_tiles(self.job, self.source, self.reading)
        else:
            self.found = search_rows(self.job, self.source, self.reading, in_order=self._in_order)
            self._in_order = not self.found.is_scattered

    def _take_sign(self, sign: int) -> None:
        given = self.least_accepted(sign)
        self._search(sign=sign, thresholds=() if given is None else (given,))

    def least_accepted(self, sign: int, scores: Sequence[float] | Floats = ()) -> float | None:
        """Return the user's threshold as a similarity, in the precision of the scores."""
        if self.threshold is None:
            return None
        are_float32 = self.source.score_type is np.float32 or were_float32(scores)
        return least_accepted(sign * self.threshold, are_float32=are_float32)

    def count_at(self, thresholds: Sequence[float]) -> bool:
        """Count each search's false candidates at the thresholds. Say whether that took a pass.

        As many candidates are kept however the work was shared, so no figure depends on that.
        """
        found = self.found
        most = max(KEPT_CANDIDATES, found.count // 2)
        is_settled = most <= self.reading.kept or len(found.candidates[0].score) > most
        found.trim(most)
        unlisted = {threshold for threshold in thresholds if threshold <= found.bar}
        if not unlisted or (is_settled and unlisted <= set(self.reading.thresholds)):
            return False
        self._search(thresholds=tuple(set(thresholds)), kept=most, lists_gallery=False)
        self.found.trim(most)
        return True

    def _mirror_if_triangle(self) -> None:
        """If each pair of samples is there once, in either direction, both samples search."""
        lengths = self.searches.rows + self.searches.blanks
        if len(lengths) < 3 or lengths.min() == lengths.max():
            return
        set_aside = self.found.set_aside["other_instances"]
        sides = 2 * (int(lengths.sum()) + set_aside)
        groupings = [False] if self.options.instance is None else [False, True]
        for by_kind in groupings:
            # A triangle's last sample may be no probe, nor any whose rows were all set aside.
            if abs(sides - int(self._peers(by_kind).sum())) > len(lengths) + 4 * set_aside:
                continue
            self._search(is_symmetric=True)
            unmet = self._peers(by_kind) - 1 - self.searches.rows - self.searches.blanks
            if unmet.min() < 0 or unmet.sum() != 2 * set_aside:
                self._search(is_symmetric=False)
            return

    def _peers(self, by_kind: bool) -> Counts:
        """Count, for each search, all the searches or those of its kind of finger or eye."""
        subjects = self.searches.subject
        if not by_kind:
            return np.broadcast_to(len(subjects), len(subjects))
        kinds = kinds_of(names_of(subjects, self.found.probes))
        return np.bincount(kinds)[kinds]

    def _settle_polarity(self) -> None:
        source, searches = self.source, self.searches
        if not (searches.mate > -np.inf).any() and (searches.own > -np.inf).any():
            self._numbers_sides_apart()  # It may stop to ask, since equal ids hide the mates.
        lead = _lead_of_mates(searches)
        is_named = source.named_polarity != "auto"
        if lead > (-_STANDARD_ERRORS if is_named else _STANDARD_ERRORS):
            return
        if is_named:
            raise InputError(
                f"{source.name}: the score column is named as a {source.named_polarity}, but the "
                "mates score the other way. Give --polarity similarity or --polarity distance."
            )
        if lead > -_STANDARD_ERRORS:
            raise InputError(
                f"{source.name}: the scores of the {np.count_nonzero(searches.has_mate):,} mates "
                "do not show whether higher or lower means more alike. Give --polarity similarity "
                "or --polarity distance. If the ids name samples, give --subject-pattern. It was "
                f"read as: {source.description}"
            )
        self._take_sign(-1)

    def _numbers_sides_apart(self) -> bool:
        equal, others = (np.sort(s[s > -np.inf]) for s in (self.searches.own, self.searches.mate))

        def scores_at(first: int, second: int) -> tuple[float, float]:
            return equal[first], others[second]

        return judge_sample_ids(len(equal), len(others), scores_at, self.source.name) == "separate"


def _lead_of_mates(searches: Searches) -> float:
    """Return, in standard errors, how far the mates rank above their rivals."""
    has_mate = searches.mate > -np.inf
    contested = np.flatnonzero(has_mate & (searches.scored > 0))
    rivals = searches.scored[contested].astype(float)
    wins = rivals - searches.as_good[contested] - searches.better[contested]
    lead, variance = (wins / rivals).sum(), ((rivals + 2) / (3 * rivals)).sum()
    # A mate who is alone in a list is held against the rivals who are alone in theirs.
    alone = searches.mate[has_mate & (searches.scored == 0)]
    others = np.sort(searches.best[~has_mate & (searches.scored == 1)])
    if len(alone) and len(others):
        wins = others.searchsorted(alone, "left") + others.searchsorted(alone, "right")
        # Van Elteren's weight keeps a comparison with very few rivals from drowning the rest.
        weight = len(others) / (len(alone) + len(others) + 1)
        lead += weight * (wins / len(others) - 1).sum()
        variance += weight * len(alone) / 3
    return float(lead / math.sqrt(variance)) if variance else 0.0

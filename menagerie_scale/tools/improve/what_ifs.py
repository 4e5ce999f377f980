"""Merging the likeliest double enrolments, and leaving out the worst samples.

Both are chosen by the errors that they remove, so neither can be held out. Each is set beside what
the same choice would gain if the errors fell at random on the comparisons.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from menagerie_scale.analyses.sample_effects.passes import Survey
from menagerie_scale.analyses.sample_effects.shuffles import (
    GENUINE_ROWS,
    find_sample_ids,
    shuffle_by_sample,
)
from menagerie_scale.analyses.suspects.analysis import suspect_pair
from menagerie_scale.analyses.suspects.best_pairs import CountListed, find_best_pairs
from menagerie_scale.analyses.suspects.standing_out import standing_out_in
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.checks.trial import check_trial
from menagerie_scale.engine.batches import ByClass
from menagerie_scale.engine.distribution import Distribution, describe_ranges
from menagerie_scale.engine.groupby import Aggregation, Together, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.scan import scan
from menagerie_scale.engine.shuffle import KeyGroups
from menagerie_scale.engine.thresholds import FmrTargets, find_thresholds
from menagerie_scale.engine.trial import Trial
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Source
from menagerie_scale.io.side_files.exclusions import Exclusion
from menagerie_scale.sources.narrowing import excluding, merging
from menagerie_scale.stats.arrays import Floats
from menagerie_scale.stats.concentration import chance_errors
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.measurements import QUANTILE_LEVELS
from menagerie_scale.stats.rates import interpolated_eer
from menagerie_scale.tools.improve.assessing import Assessor, count_accepted
from menagerie_scale.tools.improve.result import Rates, WhatIf
from menagerie_scale.tools.improve.trials import Unsupported, discard, settled_source

_MOST_PAIRS = 10
_SUBJECTS_FOR_A_PAIR = 20
_SHARE_OF_SAMPLES = 0.01


class _Curve(NamedTuple):
    """A DET curve's errors, from lenient to strict. A failure counts as a false non-match."""

    false_matches: Floats
    false_non_matches: Floats
    impostors: int
    genuines: int

    @classmethod
    def of(cls, figures: Figures) -> "_Curve":
        det, counts = figures.det, figures.counts
        return cls(
            np.array(det.false_matches, float),
            np.array(det.false_non_matches, float) + counts.missing_genuine,
            counts.impostor,
            counts.genuine + counts.missing_genuine,
        )

    def read(self, fmrs: list[float]) -> Floats:
        """Return the EER, and then the FNMR at each FMR."""
        fmr, fnmr = self.false_matches / self.impostors, self.false_non_matches / self.genuines
        return np.append(np.interp(0, fnmr - fmr, fnmr), np.interp(fmrs, fmr[::-1], fnmr[::-1]))

    def merged(self, pairs: int, comparisons: int) -> "_Curve":
        """The pairs hold the best impostor scores, one each. Their other scores are ordinary."""
        best = np.minimum(self.false_matches, pairs)
        accepted = best + (comparisons - pairs) * (self.false_matches - best) / self.impostors
        return _Curve(
            self.false_matches - accepted,
            self.false_non_matches + comparisons - accepted,
            self.impostors - comparisons,
            self.genuines + comparisons,
        )

    def without_worst(
        self, worst: int, sizes: Counter[int], errors: int, comparisons: int
    ) -> "_Curve":
        """Leave out so many samples, chosen where there are `errors`, which have `comparisons`.

        `sizes` counts all samples by their comparisons. At a stricter threshold, the further errors
        fall on these samples as on any others.
        """
        n, samples = np.array(list(sizes.items())).T
        known = np.minimum(self.false_non_matches, errors)
        lucky = np.concatenate(
            [chance_errors(n, samples, each / self.genuines, np.array([worst])) for each in known]
        )
        lucky = np.minimum(lucky, np.minimum(known, comparisons))
        further = (self.false_non_matches - known) / max(self.genuines - errors, 1)
        return self._replace(
            false_non_matches=self.false_non_matches - lucky - further * (comparisons - lucky),
            genuines=self.genuines - comparisons,
        )


@dataclass(frozen=True)
class WhatIfs:
    job: Job
    trial: Trial
    evidence: Evidence
    assessor: Assessor
    threshold: float | str | None

    def all(self) -> Iterator[WhatIf]:
        before = self.assessor.rates(self.evidence)
        for what_if, complete in (
            (WhatIf("merge", before), self._merge),
            (WhatIf("re-enrol", before), self._re_enrol),
        ):
            try:
                yield complete(what_if, _Curve.of(self.evidence.figures))
            except Unsupported as refusal:
                yield replace(what_if, lacks=refusal.command_message)

    def _merge(self, what_if: WhatIf, curve: _Curve) -> WhatIf:
        """Merge the pairs of impostors who stand out, if they score as one person would."""
        trial, measured = self.trial, self.evidence.measurements
        scores, pairs = find_best_pairs(self.job, trial)
        quartile = float(measured.genuine_shape.quantiles[QUANTILE_LEVELS.index(0.25)])
        floors = -math.inf, quartile, measured.threshold.threshold
        counting = Together(*(CountListed(pairs, floor) for floor in floors))
        compared, alike, accepted = groupby(self.job, trial.scores, counting)
        listed = zip(pairs.tolist(), scores.tolist(), accepted.tolist(), strict=True)
        suspects = [suspect_pair(self.evidence, *each) for each in listed]
        by_count, by_score = standing_out_in(self.evidence.figures, suspects)
        # One high score among many points to a misfiled sample, which a merge does not mend.
        ids = tuple(
            (pair.subject_id, pair.other_subject_id)
            for pair, is_alike in zip(suspects, 2 * alike >= compared, strict=True)
            if is_alike and pair in by_count + by_score
        )[: min(_MOST_PAIRS, math.ceil(trial.subjects / _SUBJECTS_FOR_A_PAIR))]
        if not ids:
            raise Unsupported("No two subjects stand out as one person enrolled twice.")
        after, genuines = self._measure(merging(self.job, settled_source(trial), ids))
        lucky = curve.merged(len(ids), genuines - curve.genuines)
        by_chance = self._by_chance(what_if.before, lucky)
        return replace(what_if, after=after, by_chance=by_chance, pairs=ids)

    def _re_enrol(self, what_if: WhatIf, curve: _Curve) -> WhatIf:
        """Leave out the samples with most false non-matches: up to 1 in 100, and one a subject."""
        trial, genuine = self.trial, self.evidence.measurements.genuine
        errors = int(genuine.errors.sum() + genuine.failures.sum())
        if not errors:
            raise Unsupported("No genuine comparison is rejected.")
        by_sample = shuffle_by_sample(
            self.job, trial, GENUINE_ROWS, trial.sample_sides or ["probe"]
        )
        survey = Survey(self.evidence.measurements.threshold.threshold)
        surveyed, sizes = groupby(self.job, by_sample, Together(survey, _CountSizes()))
        by_sample.discard(self.job)
        worst = surveyed.worst[surveyed.worst["minus_errors"] < 0]
        # Two samples of one subject may owe their errors to the same comparisons.
        firsts = np.sort(np.unique(worst["subject"], return_index=True)[1])
        worst = worst[firsts[: math.ceil(_SHARE_OF_SAMPLES * sizes.total())]]
        found = find_sample_ids(self.job, trial, worst) if trial.sample_sides else {}
        samples = tuple(
            (self._id(subject), found[key][0] if found else None)
            for subject, key in worst[["subject", "key"]].tolist()
        )
        listed = [Exclusion(subject, sample or "") for subject, sample in samples]
        after, genuines = self._measure(excluding(settled_source(trial), listed))
        lucky = curve.without_worst(len(worst), sizes, errors, curve.genuines - genuines)
        by_chance = self._by_chance(what_if.before, lucky)
        return replace(what_if, after=after, by_chance=by_chance, samples=samples)

    def _id(self, code: int) -> str:
        return str(self.trial.subject_ids[code].as_py())

    def _measure(self, source: Source) -> tuple[Rates, int]:
        """Return the rates, which need no sums by subject, and the genuine comparisons."""
        job, target = self.job, self.assessor.target_fmr
        scanned = scan(job, source)
        try:
            trial = check_trial(job, source, scanned)
            targets = FmrTargets.of(trial.scores.totals.impostor, (), f"fmr={target!r}")
        except InputError:
            raise Unsupported("It would leave too few scores to measure.") from None
        ranges = groupby(job, trial.scores, describe_ranges(ByClass((), targets.positions)))
        thresholds = find_thresholds(job, trial.scores, Distribution.joined(ranges), targets)
        genuine, failed = trial.scores.totals.genuine, trial.scores.count("failed_genuine")
        fnmr = {
            fmr: (int(point.false_non_matches) + failed) / (genuine + failed)
            for fmr, point in thresholds.operating_points.items()
        }
        eer = interpolated_eer(thresholds.permissive, thresholds.strict, *trial.scores.totals)
        by_fmr = {repr(fmr): fnmr[fmr] for fmr in self.assessor.decades if fmr in fnmr}
        if isinstance(self.threshold, float | int):
            # The user can keep their threshold, which with ties may be a whole step more lenient.
            accepted = count_accepted(job, trial, self.threshold).genuine
            fnmr[target] = min(fnmr[target], (genuine + failed - accepted) / (genuine + failed))
        discard(job, trial)
        return Rates(eer, fnmr[target], by_fmr), genuine + failed

    def _by_chance(self, before: Rates, curve: _Curve) -> Rates:
        """The curves are read between their points, so only their difference is used."""
        figures = self.evidence.figures
        reached = {point.target_fmr: point.fmr for point in figures.operating_points}
        fmrs = [reached[self.assessor.target_fmr], *(reached[fmr] for fmr in self.assessor.decades)]
        change = curve.read(fmrs) - _Curve.of(figures).read(fmrs)
        rates = np.array([before.eer, before.fnmr, *before.fnmr_by_fmr.values()]) + change
        eer, fnmr, *others = rates.clip(0, 1).tolist()
        return Rates(eer, fnmr, dict(zip(before.fnmr_by_fmr, others, strict=True)))


class _CountSizes(Aggregation[Counter[int]]):
    """Counts the samples that have each number of rows."""

    def empty(self) -> Counter[int]:
        return Counter()

    def chunk(self, sizes: Counter[int], groups: KeyGroups) -> None:
        if len(groups.parts) > 1:
            sizes[sum(part.rows() for part in groups.parts)] += 1
        else:
            rows = np.unique_counts(groups.load().keys).counts
            sizes.update(rows.tolist())

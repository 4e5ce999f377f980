"""What a check or an analysis may look at, once the scores are ranked, and once measured."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from menagerie_scale.checks.shape import Marginal
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.profile import Profile
from menagerie_scale.engine.subjects import ByRole
from menagerie_scale.engine.trial import Trial
from menagerie_scale.findings import Finding, Template
from menagerie_scale.stats.arrays import Flags, in_units
from menagerie_scale.stats.figures import Figures, SubjectFigures
from menagerie_scale.stats.measurements import Measurements, RoleSums
from menagerie_scale.text import plural

EXAMPLES = 3


@dataclass(frozen=True)
class RankedEvidence:
    """Every score here is a similarity. The job is still open, for a check that needs a pass."""

    job: Job
    trial: Trial
    roles: ByRole[RoleSums]
    profile: Profile

    @property
    def sign(self) -> int:
        return self.trial.design.sign

    @cached_property
    def genuine(self) -> Marginal:
        return Marginal.of(self.profile, genuine=True)

    @cached_property
    def impostor(self) -> Marginal:
        return Marginal.of(self.profile, impostor=True)

    @cached_property
    def has_whole_scores(self) -> bool:
        """Whether more than a few are whole numbers, as on a scale of halves or of integers."""
        return bool(np.mean(self.profile.scores % 1 == 0) > 0.05)

    def ties_at(self, score: float) -> list[int]:
        """Return the genuine and the impostor rows that have one of the profile's scores."""
        return list(self.profile.ties[:, self.profile.scores.searchsorted(score)].tolist())

    def score(self, similarity: float) -> str:
        return _typed(similarity, self.sign)


@dataclass(frozen=True)
class Evidence:
    measurements: Measurements
    figures: Figures
    subjects: SubjectFigures

    @property
    def impostor(self) -> RoleSums:
        """Both roles, pooled."""
        return self.subjects.roles["impostor"]

    def about(self, subjects: Flags, kind: str, text: str, changes_answer: bool) -> Finding:
        """Make a finding about the flagged subjects, of whom there must be some."""
        return about(self.measurements.subject_ids, subjects, kind, text, changes_answer)

    def score(self, similarity: float) -> str:
        return _typed(similarity, self.measurements.sign)


def _typed(similarity: float, sign: int) -> str:
    """Write a score in the input's units, and in full, so that it can be typed as an option."""
    return repr(in_units(float(similarity), sign)).removesuffix(".0")


def template(ids: pa.Array, text: str, entries: Iterable[Iterable[int]], more: int = 0) -> Template:
    """Name subjects by their codes, where the text has `{ids}`."""
    named = tuple(tuple(ids[int(code)].as_py() for code in entry) for entry in entries)
    return Template(text, named, more)


def about(ids: pa.Array, subjects: Flags, kind: str, text: str, changes_answer: bool) -> Finding:
    """Make a finding that opens with "For 5 subjects ('a', 'b', 'c' and 2 more), "."""
    codes = np.flatnonzero(subjects)
    text = f"For {plural(len(codes), 'subject')} ({{ids}}), {text}"
    named = template(ids, text, codes[:EXAMPLES, None], max(0, len(codes) - EXAMPLES))
    return Finding.naming(kind, named, changes_answer)


def percent(share: float) -> str:
    return f"{np.format_float_positional(100 * share, 3, fractional=False, trim='-')}%"

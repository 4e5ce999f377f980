"""One subject of an audit, as frozen objects that mirror `menagerie subject --json`."""

from dataclasses import dataclass, fields
from typing import Any

import click

from menagerie_scale.analyses.groups.result import GroupRates
from menagerie_scale.analyses.sample_effects.result import WorstSample
from menagerie_scale.analyses.suspects.result import SuspectComparison, SuspectPair
from menagerie_scale.checks.finding import Finding
from menagerie_scale.io.serial import to_plain
from menagerie_scale.stats.figures import Figures

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Standing:
    """In one role. Without scores, what cannot be computed is None."""

    count: int
    failures: int
    mean: float | None
    sd: float | None
    min: float | None
    max: float | None
    mean_percentile: float | None
    """Of the subject's scores among all scores of the class."""
    population_mean: float
    """Of all scores of the class."""
    others: int
    """The other subjects who have scores in this role."""
    others_less_alike: int | None
    """Those of them whose mean score is less alike. Ties are in neither count."""
    others_more_alike: int | None
    errors: int
    error_rate: float | None
    population_error_rate: float
    error_share: float | None
    """Of the system's errors. A false accept falls half to each subject where roles are pooled."""


@dataclass(frozen=True)
class Membership:
    group: str
    rates: GroupRates
    over_represented: tuple[str, ...]
    """The animals of which the group has more than its share."""


@dataclass(frozen=True, repr=False)
class Portrait:
    subject_id: str
    """As the audit has it: a pseudonym, if it was pseudonymized."""
    subjects: int
    polarity: str
    threshold: float
    animal: str | None
    """The corner of the zoo plot."""
    named: tuple[str, ...]
    """Of goat, lamb and wolf."""
    named_whatever_the_sample: tuple[str, ...] | None
    """None without --sample-effects."""
    roles: dict[str, Standing]
    """By genuine, as_reference, as_probe and impostor, which pools the last two."""
    watch_list: dict[str, int]
    """The place, from 1, in each list that has the subject."""
    groups: dict[str, Membership]
    """By column of --groups."""
    suspect_pairs: tuple[SuspectPair, ...]
    suspect_comparisons: tuple[SuspectComparison, ...]
    worst_samples: dict[str, tuple[WorstSample, ...]]
    """By goats, lambs and wolves: the subject's samples among the audit's worst."""
    findings: tuple[Finding, ...]
    """Those that name the subject."""
    audit: Figures
    """The whole audit's figures. They are left out of the JSON."""

    def to_dict(self) -> dict[str, Any]:
        own = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "audit"}
        header = {"format": "menagerie-scale/subject", "format_version": FORMAT_VERSION}
        return {**header, **to_plain(own)}

    def __str__(self) -> str:
        from menagerie_scale.tools.subject.summary import styled_summary

        return click.unstyle(styled_summary(self))

    def __repr__(self) -> str:
        from menagerie_scale.tools.subject.summary import headline

        return f"<Portrait of {self.subject_id!r}: {headline(self)}>"

"""What `subject` returns: one subject's figures, which print themselves in plain words."""

from dataclasses import dataclass
from typing import Any

import click

from menagerie_scale.io.serial import to_plain
from menagerie_scale.tools.subject.result import SubjectFigures
from menagerie_scale.tools.subject.summary import headline, styled_summary

FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False)
class Portrait(SubjectFigures):
    """One subject of an audit, against the population. Print it for a summary.

    Attributes
    ----------
    subject_id
        As the audit has it: a pseudonym, if the audit was pseudonymized.
    subjects, polarity, threshold
        The audit's number of subjects, its polarity, and the threshold at which errors count.
    animal
        The subject's corner of the zoo plot, or None.
    named, named_whatever_the_sample
        Which of "goat", "lamb" and "wolf" a test named the subject, and which of those hold from
        sample to sample. The second is None without `sample_effects`.
    roles
        A `Standing` for "genuine", "as_reference", "as_probe", and "impostor", which pools the
        last two.
    watch_list
        The subject's place, from 1, in each of "goats", "lambs" and "wolves" that lists them.
    groups
        A `Membership` for each column that the audit grouped by.
    suspect_pairs, suspect_comparisons, findings
        The audit's best-scoring impostor pairs, worst genuine comparisons and findings, where
        they involve the subject.
    worst_samples
        For "goats", "lambs" and "wolves", the subject's samples among the audit's worst.
    audit
        The whole audit's figures.
    """

    def to_dict(self) -> dict[str, Any]:
        """What `menagerie subject --json` prints: every field but `audit`."""
        own = {name: value for name, value in vars(self).items() if name != "audit"}
        header = {"format": "menagerie-scale/subject", "format_version": FORMAT_VERSION}
        return {**header, **to_plain(own)}

    def __str__(self) -> str:
        return click.unstyle(styled_summary(self))

    def __repr__(self) -> str:
        return f"<Portrait of {self.subject_id!r}: {headline(self)}>"

"""What has changed since an earlier audit."""

from dataclasses import dataclass

from menagerie_scale.stats.differences import Difference
from menagerie_scale.text import Prose


@dataclass(frozen=True)
class AnimalChange:
    """One animal in the two audits. Goats, lambs and wolves are those whom a test named.

    Attributes
    ----------
    verdict_before, verdict_after, before, after
        Each audit's own verdict, and its number of subjects who are this animal.
    still, newly, no_longer
        Of the shared subjects, those who are this animal in both, only now, and only before.
    """

    verdict_before: Prose
    verdict_after: Prose
    before: int
    after: int
    still: int
    newly: int
    no_longer: int


@dataclass(frozen=True)
class Changes:
    """This audit against its baseline. The FNMR counts failed comparisons as rejections.

    Attributes
    ----------
    threshold, subjects, shared_subjects
        The baseline's threshold and number of subjects, and how many of those are in both audits.
    fmr, fnmr, eer : Difference
        The rates at each audit's system threshold, and the EER. They are judged together.
    groups : dict
        By column of `by`, by group or condition that both audits have, and by "fmr" or "fnmr".
        These are judged together too.
    animals : dict of AnimalChange
    """

    threshold: float
    subjects: int
    shared_subjects: int
    fmr: Difference
    fnmr: Difference
    eer: Difference
    groups: dict[Prose, dict[Prose, dict[Prose, Difference]]]
    animals: dict[Prose, AnimalChange]

    def overall(self) -> dict[str, Difference]:
        """Return everyone's rates, by their names in words."""
        return {"FMR": self.fmr, "FNMR": self.fnmr, "EER": self.eer}

    def by_group(self) -> dict[str, Difference]:
        """Return the groups' rates, by their names in words."""
        return {
            f"{rate.upper()} of {column} {group}": difference
            for column, groups in self.groups.items()
            for group, rates in groups.items()
            for rate, difference in rates.items()
        }

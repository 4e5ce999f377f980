"""Errors by condition of capture, at the system threshold."""

from dataclasses import dataclass
from typing import Literal

from menagerie_scale.stats.part_rates import Rates
from menagerie_scale.text import Prose

Verdict = Literal["higher", "lower", "not found", "untestable"]
Meaning = Literal["value", "probe", "either side", "agreement", "time between"]


@dataclass(frozen=True)
class Contrast:
    """One error rate under one value, against the same rate under all the other values.

    Attributes
    ----------
    verdict : str
        "higher", "lower", "not found" or "untestable".
    others : float or None
        The rate under the other values.
    log10_p : float or None
        Two-sided, after Holm's correction over every column, value and rate.
    """

    verdict: Verdict
    others: float | None
    log10_p: float | None


@dataclass(frozen=True)
class ConditionRates(Rates):
    """The errors under one value, with the fields of `Rates`.

    Attributes
    ----------
    fmr_test, fnmr_test : Contrast or None
        None for the comparisons that have no value.
    """

    fmr_test: Contrast | None
    fnmr_test: Contrast | None


@dataclass(frozen=True)
class Condition:
    """One column of the scores or of the samples.

    Attributes
    ----------
    rates : dict of ConditionRates
        By value or range, in order, and the comparisons without a value last.
    rates_by : str
        What the keys of `rates` are. For a column with one value a comparison, "value". For one
        with a value on each side: "probe"; "either side", where the roles are pooled; "time
        between" for dates; or "agreement", where the values are too many to show.
    agreement : dict of ConditionRates
        Whether the two sides' values are the "same" or "different". Empty for a column with one
        value a comparison, and for dates and fractions.
    pairs : dict of dict of Rates
        By the probe's value and then the reference's, for up to 16 values.
    """

    rates: dict[Prose, ConditionRates]
    rates_by: Meaning
    agreement: dict[Prose, ConditionRates]
    pairs: dict[Prose, dict[Prose, Rates]]


Conditions = dict[Prose, Condition]
"""By column."""

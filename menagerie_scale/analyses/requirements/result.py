"""What became of each condition."""

from dataclasses import dataclass

from menagerie_scale.text import Prose


@dataclass(frozen=True)
class Judgement:
    """Whether the audit shows that one condition is met.

    Attributes
    ----------
    expression : str
        As it was typed.
    passed : bool
    reason : str
        Plain sentences that give the figure and the limit, whatever the outcome.
    value, bound : float or None
        The rate, with failed genuine comparisons as rejections, and the end of its interval that
        was held against the limit. None if there is no rate to judge.
    """

    expression: Prose
    passed: bool
    reason: Prose
    value: float | None = None
    bound: float | None = None

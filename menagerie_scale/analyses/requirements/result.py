"""What became of each --require."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Judgement:
    expression: str
    """As it was typed."""
    passed: bool
    reason: str
    """Plain sentences that give the figure and the limit, whatever the outcome."""
    value: float | None = None
    """The rate, with failed genuine comparisons as rejections. None if there is none to judge."""
    bound: float | None = None
    """The end of the rate's interval that was held against the limit."""

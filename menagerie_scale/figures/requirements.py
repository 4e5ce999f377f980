"""What became of each --require."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Judgement:
    expression: str
    passed: bool
    reason: str

"""Conditions that an audit must meet."""

from collections.abc import Sequence
from typing import Any

from menagerie_scale.figures import Figures, Judgement


def parse_requirements(expressions: Sequence[str]) -> list[Any]:
    return []


def fmr_targets(requirements: Sequence[Any]) -> list[float]:
    return []


def judge(
    requirements: Sequence[Any], figures: Figures, subjects: Any = None
) -> tuple[Judgement, ...]:
    return ()

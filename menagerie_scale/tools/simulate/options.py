"""The simulator's options and presets."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from menagerie_scale.errors import InputError
from menagerie_scale.option_values import finite_number, positive_integer
from menagerie_scale.options import Options, flag_name, option

ANIMALS = {
    "goat": "goats",
    "lamb": "lambs",
    "wolf": "wolves",
    "worm": "worms",
    "dove": "doves",
    "chameleon": "chameleons",
    "phantom": "phantoms",
}
"""Each animal, and the option that plants it."""

PRESETS: dict[str, dict[str, Any]] = {
    # Yager and Dunstone (2010), section 3.1. The numbers of comparisons are our choice.
    "paper": {
        "subjects": 300,
        "rows": 36_000,
        "genuine_share": 1 / 6,
        "imbalance": 5,
        "distribution": "beta",
    },
    "demo": {
        "subjects": 1000,
        "rows": 500_000,
        "genuine_share": 0.1,
        "id_type": "string",
        "separation": 4.8,
        "subject_effect": 0.22,
        "quartile_effect": 0.58,
        "animal_effect": 2.2,
        "goats": 12,
        "lambs": 9,
        "wolves": 7,
        "worms": 100,
        "doves": 110,
        "chameleons": 100,
        "phantoms": 105,
    },
}

_MOST_ROWS = 10**13
_MOST_FILES = 100_000
_ROWS_PER_FILE = 5_000_000


def _whole_number(least: int, most: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        number = float(value)
        if not number.is_integer() or not least <= number <= most:
            raise ValueError(f"give a whole number from {least} to {most:,}")
        return int(number)

    return parse


def _number(least: float, most: float) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        if not least <= (number := finite_number(value)) <= most:
            raise ValueError(f"give a number from {least:,} to {most:,}")
        return number

    return parse


def _planted(what: str) -> Any:
    return option(0, f"Subjects planted with {what}.", parse=_whole_number(0, 10**9), metavar="N")


def _in_deviations(default: float, help: str) -> Any:
    return option(default, help, parse=_number(0, 20), metavar="SD")


@dataclass(frozen=True)
class SimulationOptions(Options):
    heading = "Simulating"

    preset: str | None = option(
        None,
        "A starting point that other options override: the paper's baseline without animals, "
        "or a small system with all seven.",
        choices=tuple(PRESETS),
    )
    seed: int = option(
        0,
        "The same seed and options give the same rows.",
        parse=_whole_number(0, 10**15),
        metavar="N",
    )
    subjects: int = option(
        1000, "Size of the population.", parse=_whole_number(2, 10**9), metavar="N"
    )
    samples: int = option(
        4,
        "Probe samples of each subject, who has as many reference samples besides "
        "(none in all-pairs).",
        parse=_whole_number(1, 10**9),
        metavar="N",
    )
    design: str = option(
        "trials",
        "Pairs drawn at random; every probe against every reference; or each pair of samples once.",
        choices=("trials", "cross-match", "all-pairs"),
    )
    rows: int = option(
        1_000_000, "Number of trials, such as 1e9.", parse=_whole_number(1, _MOST_ROWS), metavar="N"
    )
    genuine_share: float = option(
        0.01, "Chance that a trial is genuine.", parse=_number(0, 1), metavar="P"
    )
    imbalance: float = option(
        1.0,
        "About how many times more trials the busiest subject has than the least busy.",
        parse=_number(1, 10**6),
        metavar="RATIO",
    )
    distribution: str = option(
        "normal",
        "Normal scores, or the paper's Beta(5, 1) genuine and Beta(2, 7) impostor scores.",
        choices=("normal", "beta"),
    )
    separation: float = _in_deviations(
        5.0, "Gap between the normal classes, in standard deviations (SD) of the noise."
    )
    subject_effect: float = _in_deviations(0.0, "Spread of every subject's own shifts.")
    sample_effect: float = _in_deviations(0.0, "Spread of every sample's own shifts.")
    goats: int = _planted("low genuine scores")
    lambs: int = _planted("high impostor scores as the reference")
    wolves: int = _planted("high impostor scores as the probe")
    animal_effect: float = _in_deviations(2.0, "Shift of a planted goat, lamb or wolf.")
    worms: int = _planted("low genuine and high impostor scores")
    doves: int = _planted("high genuine and low impostor scores")
    chameleons: int = _planted("high genuine and high impostor scores")
    phantoms: int = _planted("low genuine and low impostor scores")
    quartile_effect: float = _in_deviations(
        1.0, "Shifts of a planted worm, dove, chameleon or phantom."
    )
    polarity: str = option(
        "similarity", "A distance is one minus the similarity.", choices=("similarity", "distance")
    )
    score_type: str = option(
        "float32",
        "Integer scores are rounded thousandths.",
        choices=("float32", "float64", "integer"),
    )
    id_type: str = option(
        "integer", "Ids such as 42, or such as S042.", choices=("integer", "string")
    )
    sample_ids: bool = option(False, "Write the samples' ids too.")
    files: int | None = option(
        None,
        "Number of Parquet parts. Default: one for each 5 million rows.",
        parse=positive_integer,
        metavar="N",
    )

    @classmethod
    def with_preset(cls, keywords: Mapping[str, Any]) -> "SimulationOptions":
        given = {name: value for name, value in keywords.items() if value is not None}
        preset = cls(preset=given.get("preset")).preset
        options = cls.pick(PRESETS[preset] | given if preset else given)
        options._refuse_unused(given)
        options._refuse_impossible()
        return options

    @property
    def planted(self) -> dict[str, int]:
        return {animal: getattr(self, plural) for animal, plural in ANIMALS.items()}

    @property
    def total_rows(self) -> int:
        samples = self.subjects * self.samples
        return {
            "trials": self.rows,
            "cross-match": samples * samples,
            "all-pairs": samples * (samples - 1) // 2,
        }[self.design]

    @property
    def total_files(self) -> int:
        return self.files or min(math.ceil(self.total_rows / _ROWS_PER_FILE), _MOST_FILES)

    @property
    def unused(self) -> dict[str, str]:
        """The options that have no effect here, each with the option that makes it so."""
        unused = {}
        if self.design != "trials":
            for name in ("rows", "genuine_share", "imbalance"):
                unused[name] = f"--design {self.design}"
        if self.distribution != "normal":
            unused["separation"] = f"--distribution {self.distribution}"
        return unused

    def _refuse_unused(self, given: Mapping[str, Any]) -> None:
        for name, cause in self.unused.items():
            if name in given:
                raise InputError(f"{flag_name(name)} has no effect with {cause}. Leave one out.")

    def _refuse_impossible(self) -> None:
        if (animals := sum(self.planted.values())) > self.subjects:
            raise InputError(
                f"{animals:,} animals do not fit among {self.subjects:,} subjects. Plant fewer, "
                "or raise --subjects."
            )
        if self.design == "all-pairs" and self.samples < 2:
            raise InputError("--design all-pairs has no genuine pair without --samples 2 or more.")
        if self.total_rows > _MOST_ROWS:
            raise InputError(
                f"--design {self.design} makes {self.total_rows:.1e} rows, and the most is "
                f"{_MOST_ROWS:.0e}. Lower --subjects or --samples."
            )
        if self.total_files > (most := min(self.total_rows, _MOST_FILES)):
            raise InputError(f"--files {self.files}: give at most {most:,}.")

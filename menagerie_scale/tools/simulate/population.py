"""The simulated subjects. Each trait is computed from a subject's number, so none is stored."""

import math
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.tools.simulate.options import ANIMALS, SimulationOptions

Numbers: TypeAlias = NDArray[np.integer[Any]]
Shifts: TypeAlias = NDArray[np.float64]


class Role(IntEnum):
    GENUINE = 0
    AS_REFERENCE = 1
    AS_PROBE = 2


class Stream(IntEnum):
    """Independent uses of one seed."""

    POPULATION = 0
    ROWS = 1


# The direction of an animal's shift in each role, in the order of `Role`.
_DIRECTIONS = {
    "goat": (-1, 0, 0),
    "lamb": (0, 1, 0),
    "wolf": (0, 0, 1),
    "worm": (-1, 1, 1),
    "dove": (1, -1, -1),
    "chameleon": (1, 1, 1),
    "phantom": (-1, -1, -1),
}
_TABLE_BITS = 16


def generator(seed: int, stream: Stream, index: int = 0) -> np.random.Generator:
    sequence = np.random.SeedSequence(seed, spawn_key=(stream, index))
    return np.random.Generator(np.random.SFC64(sequence))


class _Permutation:
    """A seeded permutation of range(size) that sends neighbours far apart."""

    def __init__(self, size: int, random: np.random.Generator) -> None:
        self.size = size
        self.offset = int(random.integers(size))
        self.step = int(size * random.uniform(0.3, 0.7))
        while math.gcd(self.step, size) != 1:
            self.step += 1

    def __call__(self, numbers: Numbers) -> Numbers:
        return (numbers.astype(np.int64) * self.step + self.offset) % self.size


class Population:
    """Shifts are in standard deviations of the noise, and positive means more alike."""

    def __init__(self, options: SimulationOptions) -> None:
        self.options = options
        random = generator(options.seed, Stream.POPULATION)
        self._normals = random.standard_normal(1 << _TABLE_BITS)
        self._subject_keys = random.integers(1 << 63, size=len(Role), dtype=np.uint64)
        self._sample_keys = random.integers(1 << 63, size=2, dtype=np.uint64)
        # In this order the first subjects are the goats, the next the lambs, and so on.
        self._planting_order = _Permutation(options.subjects, random)
        self.shuffled = _Permutation(options.subjects, random)
        self._planted_so_far = np.cumsum(list(options.planted.values()))
        sizes = dict.fromkeys(ANIMALS, options.quartile_effect)
        sizes |= dict.fromkeys(["goat", "lamb", "wolf"], options.animal_effect)
        planted = [np.multiply(_DIRECTIONS[animal], size) for animal, size in sizes.items()]
        self._planted_shifts = np.array([*planted, np.zeros(len(Role))]).T

    def animals(self, subjects: Numbers) -> Numbers:
        """Return indices into `ANIMALS`, and one past its end for an ordinary subject."""
        return np.searchsorted(self._planted_so_far, self._planting_order(subjects), side="right")

    def subject_shifts(self, subjects: Numbers, role: Role) -> Shifts:
        if role is Role.GENUINE or self.options.design != "all-pairs":
            return self._shifts_in(subjects, role)
        # A pair that is stored once has no roles.
        as_reference = self._shifts_in(subjects, Role.AS_REFERENCE)
        return (as_reference + self._shifts_in(subjects, Role.AS_PROBE)) / 2

    def sample_shifts(self, samples: Numbers, *, genuine: bool) -> Shifts:
        return self.options.sample_effect * self._normal(samples, self._sample_keys[int(genuine)])

    def _shifts_in(self, subjects: Numbers, role: Role) -> Shifts:
        shifts = np.zeros(len(subjects))
        if self.options.subject_effect:
            shifts += self.options.subject_effect * self._normal(subjects, self._subject_keys[role])
        if self._planted_so_far[-1]:
            shifts += self._planted_shifts[role].take(self.animals(subjects))
        return shifts

    def _normal(self, numbers: Numbers, key: np.uint64) -> Shifts:
        """Return a standard normal draw for each number, chosen by the SplitMix64 hash."""
        bits = numbers.astype(np.uint64)
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits += key
        for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits ^= bits >> np.uint64(shift)
            bits *= np.uint64(multiplier)
        bits >>= np.uint64(64 - _TABLE_BITS)
        return self._normals.take(bits.view(np.int64))

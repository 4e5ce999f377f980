"""How often the checks stop sound scores, and how often they find each planted fault.

python -m benchmarks.doubts [--runs N]
"""

import argparse
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import menagerie_scale as ms

PROBE, REFERENCE = "probe_subject_id", "reference_subject_id"
_FIRST_SEED = 10_000
"""The checks were developed on lower seeds."""

# Each turns scores that are standard normal among impostors into a matcher's own scale.
SCALES = {
    "normal": lambda z: z,
    "offset": lambda z: 60 + 6 * z,
    "cosine": lambda z: np.tanh(z / 8),
    "lognormal": lambda z: np.exp(1 + z / 2),
    "gamma": lambda z: stats.gamma.isf(stats.norm.sf(z), 2, scale=5),
    "heavy tails": lambda z: np.sinh(z / 1.5),
    "probability": lambda z: 1 / (1 + np.exp(4 - 1.5 * z)),
    "distance": lambda z: np.sqrt(2 - 2 * np.tanh(z / 8)),
    "hamming": lambda z: 0.5 * np.exp(-np.logaddexp(0, z + 3) / 25),
}
LAYOUTS = ("matrix", "both ways", "triangle", "random pairs", "fixed lists", "balanced list")
FINISHES = ("none", "rounded", "whole", "clipped", "saturated", "zeroed", "float32")


class System(NamedTuple):
    rows: pd.DataFrame
    """`z` is the score before the matcher's scale and finish, and `search` the probe's sample."""
    scale: str
    finish: str
    layout: str

    def scores(self, z):
        """Put any z on this system's scale, finished as its own scores are."""
        own, score = SCALES[self.scale](self.rows.z.to_numpy()), SCALES[self.scale](z)
        is_genuine, step = self.is_genuine, stats.iqr(own[~self.is_genuine]) / 8
        sign = np.sign(np.median(own[is_genuine]) - np.median(own[~is_genuine]))
        floor = np.quantile(sign * own[~is_genuine], 0.4)
        ceiling = np.quantile(sign * own[is_genuine], 0.7)
        return {
            "none": score,
            "float32": score.astype(np.float32),
            "rounded": score.round(1 - int(np.floor(np.log10(step)))),
            "whole": np.rint(score / step),
            "clipped": np.maximum(sign * score - floor, 0),
            "saturated": np.minimum(sign * score, ceiling) * sign,
            "zeroed": np.where(sign * score < floor, 0, sign * score - floor + 5 * step),
        }[self.finish]

    @property
    def is_genuine(self):
        return (self.rows[PROBE] == self.rows[REFERENCE]).to_numpy()

    def table(self):
        return self.rows[[PROBE, REFERENCE]].assign(score=self.scores(self.rows.z.to_numpy()))


def _pairs(rng, layout, subjects, samples):
    """Return each row's probe sample and reference sample. Sample k is subject k % subjects's."""
    count = subjects * samples
    if layout == "matrix":
        return np.indices((count, subjects)).reshape(2, -1)
    if layout in ("both ways", "triangle"):
        return np.array(np.triu_indices(count, 1))
    if layout == "fixed lists":
        probes = np.arange(count).repeat(rng.choice([3, 5, 20]))
        is_mate = np.diff(probes, prepend=-1) > 0
    else:
        probes = rng.integers(count, size=count * rng.choice([5, 30]))
        is_mate = rng.random(len(probes)) < (0.5 if layout == "balanced list" else 0.1)
    others = rng.integers(1, subjects, len(probes))
    return probes, (probes + np.where(is_mate, 0, others)) % subjects


def system(seed, layouts=LAYOUTS, finishes=FINISHES):
    """A sound trial of a random matcher, whose subjects may differ."""
    rng = np.random.default_rng(seed)
    layout, scale, finish = rng.choice(layouts), rng.choice(list(SCALES)), rng.choice(finishes)
    subjects, samples = rng.choice([30, 60, 150]), rng.choice([2, 3, 5])
    if layout in LAYOUTS[3:]:
        subjects *= rng.choice([1, 10])
    searches, references = _pairs(rng, layout, subjects, samples)
    probes, references = searches % subjects, references % subjects
    goat, lamb, wolf = rng.normal(size=(3, subjects)) * rng.choice([0, 0.2, 0.5], size=(3, 1))
    noise = rng.normal(size=len(probes))
    genuine = rng.uniform(2, 7) + 2 * goat[probes] + rng.uniform(1, 2) * noise
    z = np.where(probes == references, genuine, noise + lamb[references] + wolf[probes])
    rows = pd.DataFrame({PROBE: probes, REFERENCE: references, "z": z, "search": searches})
    if layout == "both ways":
        rows = pd.concat([rows, rows.rename(columns={PROBE: REFERENCE, REFERENCE: PROBE})])
    return System(rows.reset_index(drop=True), scale, finish, layout)


def with_markers(seed):
    rng, table = np.random.default_rng(seed), system(seed).table()
    choices = [[-999], [9999], [-9999, -999]]
    if table.score.min() >= 0:
        choices += [[-1], [-1], [-1, -2, -3]]
    has_failed = rng.random(len(table)) < rng.choice([0.01, 0.05])
    markers = rng.choice(choices[rng.integers(len(choices))], len(table))
    return table.assign(score=table.score.mask(has_failed, markers))


def with_self_comparisons(seed):
    """Each sample meets itself, or each reference does, with a score that is nearly the best."""
    rng, sound = np.random.default_rng(seed), system(seed, LAYOUTS[:3], ("none", "float32"))
    count = sound.rows[REFERENCE].max() + 1
    samples = np.arange(count if sound.layout == "matrix" else sound.rows.search.max() + 2)
    subjects = samples % count
    z = sound.rows.z.max() + 4 + rng.choice([0, 1e-4]) * rng.random(len(samples))
    own = pd.DataFrame({PROBE: subjects, REFERENCE: subjects, "score": sound.scores(z)})
    return pd.concat([sound.table(), own])


def top_candidates(seed):
    sound = system(seed, ("matrix",), ("none", "rounded", "whole"))
    places = sound.rows.groupby("search").z.rank(method="first", ascending=False)
    return sound.table()[places <= np.random.default_rng(seed).choice([3, 5, 10])]


def from_a_floor(seed):
    sound = system(seed, LAYOUTS[:3], ("none", "rounded", "whole"))
    share = np.random.default_rng(seed).choice([0.5, 0.8, 0.9])
    table = sound.table()
    floor = sound.scores(np.quantile(sound.rows.z[~sound.is_genuine], [share, 1]))
    return table[(table.score - floor[0]) * (floor[1] - floor[0]) >= 0]


FAULTS = {
    "Failure markers": (with_markers, {"outlying_score", "constant_subject"}),
    "Self-comparisons": (with_self_comparisons, {"genuine_at_best", "hidden_self_comparisons"}),
    "Each probe's best 3 to 10": (top_candidates, {"cut_lists"}),
    "Only scores from a floor up": (from_a_floor, {"cut_lists"}),
}


def doubts(table):
    """Return the kinds of doubt at which an audit stops."""
    try:
        ms.audit(table, quiet=True, workers=1)
    except ms.InputError as error:
        return re.findall(r"--accept (\w+)", error.command_message) or [error.command_message]
    return []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="of each fault, and a tenth of sound")
    runs = parser.parse_args().runs
    stops = Counter(
        kind
        for seed in range(_FIRST_SEED, _FIRST_SEED + 10 * runs)
        for kind in doubts(system(seed).table())
    )
    print("| Scores | Runs | Stopped |\n|---|--:|--:|")
    print(f"| Sound | {10 * runs:,} | {stops.total()} {dict(stops) or ''} |")
    for name, (plant, kinds) in FAULTS.items():
        found = sum(
            bool(kinds.intersection(doubts(plant(seed))))
            for seed in range(_FIRST_SEED, _FIRST_SEED + runs)
        )
        print(f"| {name} | {runs:,} | {found} |")


if __name__ == "__main__":
    main()

"""Error rates by condition, and their tests, from each row's value."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.reference.comparisons import Comparisons, both_ways
from benchmarks.reference.groups import MISSING, System, rates_of


def rates_by(data: Comparisons, values: pd.Series, threshold: float) -> dict[str, dict[str, Any]]:
    """`values` names each row of the score table, with `MISSING` for no value."""
    system = System.of(data, threshold)
    return {
        name: rates_of(system, lambda rows, n=name: rows[values[rows.index] == n], name)
        for name in values.unique()
    }


def p_values(data: Comparisons, values: pd.Series, threshold: float, rate: str) -> dict[str, float]:
    """Each value against the rest, before Holm's correction."""
    is_fmr = rate == "fmr"
    rows = data.impostor if is_fmr else data.genuine
    rows = rows.assign(value=values[rows.index], wrong=(rows.score >= threshold) == is_fmr)
    rows = rows[rows.value != MISSING]
    p = rows.wrong.mean()
    sides = both_ways(rows) if is_fmr else rows
    sides = sides.assign(one=1.0).reset_index(drop=True)

    def over_pairs(terms: pd.Series, by: list[str]) -> float:
        """Sum the products over ordered pairs of two rows that agree in these columns."""
        sums = terms.groupby([sides[name] for name in by]).sum()
        return float((sums**2).sum() - (terms**2).sum())

    def residuals(by: str) -> pd.Series:
        """From each part's own rate, moved toward the whole's if its subjects are few."""
        own = sides.wrong.groupby(sides[by]).transform("mean")
        n = sides.groupby([by, "probe"]).one.transform("sum")
        subjects = sides.groupby(by).one.transform("sum") / n.groupby(sides[by]).transform("mean")
        return sides.wrong - own - (p - own) / np.sqrt(subjects)

    in_cell = ["probe", "value"]
    within = max(0.0, over_pairs(residuals("value"), in_cell) / over_pairs(sides.one, in_cell))
    found = {}
    for name, own in rows.groupby("value"):
        sides["own"] = sides.value == name
        sides["residual"] = residuals("own")
        n, others = len(own), len(rows) - len(own)
        weight = pd.Series(np.where(sides.own, 1 / n, -1 / others))
        independent = p * (1 - p) * (1 / n + 1 / others)
        alone = ((weight * sides.residual) ** 2).sum() / (1 + is_fmr)
        seen = over_pairs(weight * sides.residual, ["probe"]) / max(independent, alone)
        across, meetings = (
            over_pairs(terms, ["probe"]) - over_pairs(terms, ["probe", "own"])
            for terms in (sides.residual, sides.one)
        )
        shared = np.clip(across, 0, within * meetings) / (n * others)
        expected = (within * over_pairs(weight, ["probe", "own"]) - shared) / independent
        effect = 1 + max(0, seen, expected)
        mine, rest = own.wrong.sum() / effect, (rows.wrong.sum() - own.wrong.sum()) / effect
        at_least = special.betainc(mine, rest + 1, n / len(rows)) if mine else 1
        at_most = special.betainc(rest, mine + 1, others / len(rows)) if rest else 1
        found[str(name)] = min(1, 2 * at_least, 2 * at_most)
    return found

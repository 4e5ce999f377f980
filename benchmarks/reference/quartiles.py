"""Worms, doves, chameleons and phantoms."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.reference.existence import log10

CORNERS = {
    "worm": ("low", "high"),
    "dove": ("high", "low"),
    "chameleon": ("high", "high"),
    "phantom": ("low", "low"),
}


def _quarters(values: pd.Series) -> dict[str, pd.Series]:
    ordered, tie = np.sort(values), 1e-12 * values.abs().max()
    below = np.searchsorted(ordered, values - tie, "left")
    at_or_below = np.searchsorted(ordered, values + tie, "right")
    place = pd.Series(2 * (below + at_or_below), values.index)
    return {"low": place < len(values), "high": place > 3 * len(values)}


def _cuts(values: pd.Series, quarters: dict[str, pd.Series], sign: int) -> dict[str, Any]:
    low, high = quarters["low"], quarters["high"]
    cuts = {
        "low": (values[low].max() + values[~low].min()) / 2,
        "high": (values[high].min() + values[~high].max()) / 2,
    }
    return {side: None if math.isnan(cut) else sign * cut for side, cut in cuts.items()}


def _paper_test(a: pd.Series, b: pd.Series, alpha: float) -> dict[str, Any]:
    observed, expected, law = (a & b).sum(), len(a) / 16, stats.binom(len(a), 1 / 16)
    if not (a.any() and b.any()):
        return {"expected": expected, "log10_p": None, "verdict": "untestable"}
    p = law.sf(observed - 1) if observed > expected else law.cdf(observed)
    return {"expected": expected, **_verdict(p, observed > expected, alpha)}


def _verdict(p: float, excess: bool, alpha: float) -> dict[str, Any]:
    verdict = "not found" if p >= alpha else "present" if excess else "absent"
    return {"verdict": verdict, "log10_p": log10(p)}


def _stratified(a: pd.Series, b: pd.Series, strata: list[pd.Series]) -> tuple[float, float]:
    """The expected size of the overlap, and its p-value (NaN if it cannot vary)."""
    observed = (a & b).sum()
    s = pd.DataFrame({"a": a, "b": b, "m": 1}).groupby(strata).sum().astype(float)
    expected = (s.a * s.b / s.m).sum()
    variance = (s.a * s.b * (s.m - s.a) * (s.m - s.b) / (s.m**2 * (s.m - 1)))[s.m > 1].sum()
    if variance == 0:
        return expected, math.nan
    if len(s) == 1:
        law = stats.hypergeom(len(a), a.sum(), b.sum())
        return expected, min(1, 2 * min(law.cdf(observed), law.sf(observed - 1)))
    return expected, 2 * stats.norm.sf(max(0, abs(observed - expected) - 0.5) / variance**0.5)


def zoo_strata(counts: list[pd.Series], statistic: str, per_doubling: int = 4) -> list[pd.Series]:
    strata = [np.floor(per_doubling * np.log2(each.clip(lower=0.5))) for each in counts]
    return [counts[0], *strata[1:]] if statistic in ("errors", "rank") else strata


def quartile_tests(
    subjects: pd.DataFrame,
    counts: list[pd.Series],
    statistic: str,
    sign: int,
    alpha: float,
    both_ways: bool = False,
) -> tuple[dict[str, Any], pd.Series]:
    """The tests and each subject's animal, from statistics in which high means more alike."""
    both = subjects.dropna(subset=["genuine_statistic", "impostor_statistic"])
    genuine, impostor = _quarters(both.genuine_statistic), _quarters(both.impostor_statistic)
    strata = [key[both.index] for key in zoo_strata(counts, statistic)]
    sets = {animal: (genuine[g], impostor[i]) for animal, (g, i) in CORNERS.items()}
    tests = pd.DataFrame(
        [_stratified(a, b, strata) for a, b in sets.values()], list(sets), ["expected", "p"]
    )
    holm = (tests.p.sort_values() * [4, 3, 2, 1]).cummax().clip(upper=1)

    figures: dict[str, Any] = {
        "statistic": statistic,
        "subjects": len(both),
        "genuine_cuts": _cuts(both.genuine_statistic, genuine, sign),
        "impostor_cuts": _cuts(both.impostor_statistic, impostor, sign),
    }
    animals = pd.Series(None, subjects.index, dtype=object)
    for animal, (a, b) in sets.items():
        animals[both.index[a & b]] = animal
        observed, expected = int((a & b).sum()), tests.expected[animal]
        figures[f"{animal}s"] = {
            "observed": observed,
            "expected": expected,
            "paper": _paper_test(a, b, alpha),
            **(
                {"verdict": "untestable", "log10_p": None}
                if math.isnan(holm[animal])
                else _verdict(holm[animal], observed > expected, alpha)
            ),
        }
        test = figures[f"{animal}s"]
        faked = "present" if animal in ("worm", "dove") else "absent"
        is_mutual = both_ways or abs(observed - expected) < 0.15 * expected
        if statistic == "rank" and test["verdict"] == faked and is_mutual:
            test |= {"verdict": "untestable", "log10_p": None}
    return figures, animals

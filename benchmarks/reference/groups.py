"""Rates, fairness summaries and animals by group, from the rows of each group."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.reference.comparisons import Comparisons, both_ways
from benchmarks.reference.existence import log10
from benchmarks.reference.quartiles import zoo_strata
from benchmarks.reference.rates import Rate

MISSING = "(missing)"
NAMED = {"goats": "goat", "lambs": "lamb", "wolves": "wolf"}
CORNERS = ("worms", "doves", "chameleons", "phantoms")


class System(NamedTuple):
    """All the comparisons, and their rates at the threshold."""

    data: Comparisons
    threshold: float
    fmr: Rate
    fnmr: Rate

    @classmethod
    def of(cls, data: Comparisons, threshold: float) -> "System":
        fmr, fnmr = Rate(data.impostor, threshold, True), Rate(data.genuine, threshold, False)
        return cls(data, threshold, fmr, fnmr)


def assign(table: pd.DataFrame, column: str, subject_ids: pd.Index) -> tuple[pd.Series, bool]:
    """Each subject's group, and whether those are quartiles. The ids are the first column."""
    values = table[column].set_axis(table.iloc[:, 0].astype(str)).dropna()
    is_cut = values.dtype.kind in "iuf" and values.nunique() > 10
    values = values[~values.index.duplicated() & values.index.isin(subject_ids) & (values != "")]
    names = values.map(lambda value: value if isinstance(value, str) else f"{value:g}")
    if is_cut:
        quartile = values.groupby(np.floor(4 * (values.rank() - 0.5) / len(values)))
        low, high = (quartile.transform(end).map("{:g}".format) for end in ("min", "max"))
        names = low.where(low == high, low + " to " + high)
    order = [*names[values.sort_values().index].unique(), MISSING]
    groups = names.reindex(subject_ids, fill_value=MISSING).astype(pd.CategoricalDtype(order))
    return groups.cat.remove_unused_categories(), is_cut


def audit_groups(
    data: Comparisons,
    subjects: pd.DataFrame,
    table: pd.DataFrame,
    by: Sequence[str],
    *,
    symmetric: bool,
    counts: list[pd.Series],
    statistic: str,
    threshold: float,
    alpha: float,
) -> dict[str, Any]:
    """The figures by column. Each subject's groups are added to `subjects`."""
    figures, tests, system = {}, [], System.of(data, threshold)
    for column in by:
        groups, is_cut = assign(table, column, subjects.index)
        subjects[f"group_{column}"] = groups
        members = {name: groups.index[groups == name] for name in groups.cat.categories}
        found = {name: _rates(system, ids, name) for name, ids in members.items()}
        known = pd.DataFrame(found).T.drop(MISSING, errors="ignore")
        thin = known.thin.astype(bool)
        inflation = _inflation(data.impostor, groups)
        animals = {
            name: {
                animal: _representation(subjects, groups == name, animal, counts, statistic)
                for animal in (*NAMED, *CORNERS)
            }
            for name in members
        }
        for of_group in animals.values():
            tests += of_group.values()
            for animal, test in of_group.items():
                test["inflation"] = 1 if animal == "goats" else inflation
        figures[column] = {
            "rates": found,
            "matrix": _matrix(data.impostor, groups, symmetric, threshold),
            "fairness": _fairness(known),
            "fairness_without_thin": _fairness(known[~thin]) if thin.any() else None,
            "animals": animals,
            "quantiles": is_cut,
        }
    _add_verdicts(tests, alpha)
    return figures


def _rates(system: System, ids: pd.Index, name: str) -> dict[str, Any]:
    def inside(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows.probe.isin(ids) & rows.reference.isin(ids)]

    return {"subjects": len(ids), **rates_of(system, inside, name)}


def rates_of(
    system: System, inside: Callable[[pd.DataFrame], pd.DataFrame], name: str
) -> dict[str, Any]:
    data, threshold = system.data, system.threshold
    genuine, impostor, failed = map(inside, (data.genuine, data.impostor, data.failed))
    attempts = pd.concat([genuine, failed[failed.probe == failed.reference].assign(score=np.nan)])
    scored = [genuine.probe.nunique(), both_ways(impostor).probe.nunique()]
    figures = {
        "missing": name == MISSING,
        "thin": min(filter(None, scored), default=0) <= 30,
        "genuine": len(genuine),
        "impostor": len(impostor),
        "false_matches": (impostor.score >= threshold).sum(),
        "false_non_matches": (genuine.score < threshold).sum(),
    }
    for key, rows, everyone in (
        ("fmr", impostor, system.fmr),
        ("fnmr", genuine, system.fnmr),
        ("fnmr_with_failures", attempts, system.fnmr),
    ):
        figures[key] = figures[f"{key}_interval"] = None
        if len(rows):
            rate = Rate(rows, threshold, key == "fmr", everyone)
            figures[key], figures[f"{key}_interval"] = rate.p, rate.interval()
    return figures | {
        "fmr_thin": figures["false_matches"] < 30,
        "fnmr_thin": figures["false_non_matches"] < 30,
    }


def _matrix(
    impostor: pd.DataFrame, groups: pd.Series, symmetric: bool, threshold: float
) -> dict[str, Any]:
    names = list(groups.cat.categories)
    probe, reference = (impostor[role].map(groups) for role in ("probe", "reference"))

    def accepted(row: str, column: str) -> pd.Series:
        cell = (probe == row) & (reference == column)
        if symmetric:
            cell |= (probe == column) & (reference == row)
        return impostor.score[cell] >= threshold

    cells = [[accepted(row, column) for column in names] for row in names]
    return {
        "groups": names,
        "comparisons": [[len(cell) for cell in row] for row in cells],
        "false_matches": [[cell.sum() for cell in row] for row in cells],
        "fmr": [[cell.mean() if len(cell) else None for cell in row] for row in cells],
    }


def _fairness(groups: pd.DataFrame) -> dict[str, Any]:
    fmr, fnmr = (_disparity(groups[rate].dropna().astype(float)) for rate in ("fmr", "fnmr"))
    ginis, gaps = [fmr["gini"], fnmr["gini"]], [fmr["gap"], fnmr["gap"]]
    return {
        "fmr": fmr,
        "fnmr": fnmr,
        "garbe": None if None in ginis else np.mean(ginis),
        "fdr": None if None in gaps else 1 - np.mean(gaps),
    }


def _disparity(x: pd.Series) -> dict[str, Any]:
    n, ratios = len(x), ("max_over_min", "max_over_geometric_mean")
    figures: dict[str, Any] = dict.fromkeys(("highest", "lowest", "gap", "gini", *ratios))
    if n >= 2:
        figures |= {"highest": x.idxmax(), "lowest": x.idxmin(), "gap": x.max() - x.min()}
    if n >= 2 and x.max() > 0:
        differences = sum(abs(a - b) for a, b in itertools.product(x, x))
        figures["gini"] = n / (n - 1) * differences / (2 * n**2 * x.mean())
    if n >= 2 and x.min() > 0:
        figures |= dict(zip(ratios, x.max() / [x.min(), stats.gmean(x)], strict=True))
    return figures | {"groups": n}


def _representation(
    subjects: pd.DataFrame,
    in_group: pd.Series,
    animal: str,
    counts: list[pd.Series],
    statistic: str,
) -> dict[str, Any]:
    per_doubling = max(4, math.isqrt(len(subjects)) // 8)
    genuine = subjects.genuine_count
    if animal in CORNERS:
        is_animal = subjects.animal == animal[:-1]
        placed = subjects.genuine_statistic.notna() & subjects.impostor_statistic.notna()
        strata = [*zoo_strata(counts, statistic, per_doubling), placed]
    else:
        is_animal, role = (
            subjects[NAMED[animal]],
            "as_probe" if animal == "wolves" else "as_reference",
        )
        band = np.floor(per_doubling * np.log2(subjects[f"{role}_count"].clip(lower=0.5)))
        strata = [subjects[f"{role}_partners"], band]
        strata = [genuine] if animal == "goats" else strata
    s = pd.DataFrame({"a": is_animal, "b": in_group, "m": 1}).groupby(strata).sum()
    observed, expected = (is_animal & in_group).sum(), (s.a * s.b / s.m).sum()
    certain = (s.a + s.b - s.m).clip(lower=0).sum()
    p = None
    if trials := s[["a", "b"]].min(axis=1).sum() - certain:
        law, successes = stats.binom(trials, (expected - certain) / trials), observed - certain
        p = min(1, 2 * min(law.cdf(successes), law.sf(successes - 1)))
    return {"observed": observed, "expected": expected, "p": p}


def _inflation(impostor: pd.DataFrame, groups: pd.Series) -> float:
    one, other = (groups[impostor[side]].to_numpy() for side in ("probe", "reference"))
    by_chance = (pd.Series(np.append(one, other)).value_counts(normalize=True) ** 2).sum()
    kappa = ((one == other).mean() - by_chance) / (1 - by_chance) if by_chance < 1 else 0
    return (1 + kappa) ** 2 if kappa > 0.05 else 1


def _add_verdicts(tests: list[dict[str, Any]], alpha: float) -> None:
    p = pd.Series([test.pop("p") for test in tests], dtype=float).dropna().sort_values()
    holm = (p * np.arange(len(p), 0, -1)).cummax().clip(upper=1)
    for at, test in enumerate(tests):
        test |= {"verdict": "untestable", "log10_p": None}
        inflation = test.pop("inflation")
        if at in holm.index:
            direction = "over" if test["observed"] > test["expected"] else "under"
            test["verdict"] = direction if holm[at] < alpha**inflation else "not found"
            test["log10_p"] = log10(holm[at]) / inflation

"""Whose the errors are. `subjects` is the subject table, indexed by id."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.reference.existence import log10


def correlation(means: pd.Series, errors: pd.Series) -> dict[str, Any]:
    if errors.nunique() < 2 or means.max() - means.min() <= 1e-12 * means.abs().max():
        return {"r": None, "log10_p": None}
    r, p = stats.pearsonr(means - means.iloc[0], errors)
    return {"r": r, "log10_p": log10(p)}


def _reaching(counts: pd.Series, rate: float) -> np.ndarray:
    """How many subjects are expected to reach each number of errors, by chance."""
    n = counts.groupby(np.floor(16 * np.log2(counts))).agg(["mean", "size"])
    trials = n["mean"].round().to_numpy()
    most = stats.binom.isf(1e-15, trials.max(), rate)
    return stats.binom.sf(np.arange(most + 1)[:, None], trials, rate) @ n["size"].to_numpy()


def _curve(subjects: pd.DataFrame, role: str) -> dict[str, Any] | None:
    errors = subjects[f"{role}_errors"][subjects[f"{role}_count"] > 0]
    if not errors.any():
        return None
    k = len(errors)
    percents = [math.ceil(k * percent / 100) for percent in range(101)]
    drawn = sorted({*percents, *(2**power for power in range(percents[1].bit_length()))})
    worst_first = np.sort(errors)[::-1]
    share = {worst: worst_first[:worst].sum() / worst_first.sum() for worst in drawn}
    counts = subjects[f"{role}_count"][errors.index]
    reaching = _reaching(counts, errors.sum() / counts.sum())
    # At most `worst` of those who reach a number of errors are among the worst.
    chance = {worst: float(np.minimum(reaching, worst).sum() / reaching.sum()) for worst in drawn}
    return {
        "subjects": k,
        "subjects_with_errors": int((errors > 0).sum()),
        **{f"worst_{percent}_percent": share[percents[percent]] for percent in (1, 5, 25)},
        "subject_shares": [worst / k for worst in drawn],
        "error_shares": list(share.values()),
        **{f"chance_{percent}_percent": chance[percents[percent]] for percent in (1, 5, 25)},
        "chance_shares": list(chance.values()),
    }


def concentration(subjects: pd.DataFrame) -> dict[str, Any]:
    def shares(members: pd.Series, role: str) -> dict[str, Any]:
        rejects, accepts = subjects.genuine_errors, subjects[f"{role}_errors"]
        genuine, impostor = subjects.genuine_count, subjects[f"{role}_count"]
        return {
            "genuine_comparisons": genuine[members].sum() / genuine.sum(),
            "impostor_comparisons": impostor[members].sum() / impostor.sum(),
            "subjects": int(members.sum()),
            "false_rejects": rejects[members].sum() / rejects.sum() if rejects.any() else None,
            "false_accepts": accepts[members].sum() / accepts.sum() if accepts.any() else None,
        }

    corners = ("worm", "dove", "chameleon", "phantom")
    return {
        "animals": {
            "goats": shares(subjects.goat, "impostor"),
            "lambs": shares(subjects.lamb, "as_reference"),
            "wolves": shares(subjects.wolf, "as_probe"),
            **{f"{name}s": shares(subjects.animal == name, "impostor") for name in corners},
        },
        "false_rejects": _curve(subjects, "genuine"),
        "false_accepts": _curve(subjects, "impostor"),
    }


def watch_list(subjects: pd.DataFrame, role: str, animal: str, total: int) -> list[dict[str, Any]]:
    columns = {"count": "scores"} | {
        name: name for name in ("failures", "mean", "mean_percentile", "errors")
    }
    table = pd.DataFrame({new: subjects[f"{role}_{old}"] for old, new in columns.items()})
    table = table.assign(
        named=subjects[animal],
        error_share=table.errors / total if total else None,
        badness=table.mean_percentile.round(7) * (-1 if role == "genuine" else 1),
    ).reset_index()
    worst = table[table.scores > 0].sort_values(
        ["errors", "badness", "subject_id"], ascending=[False, False, True]
    )
    failed = table[(table.scores == 0) & (table.failures > 0) & (role == "genuine")]
    failed = failed.sort_values(["failures", "subject_id"], ascending=[False, True])
    listed = pd.concat([failed.head(20), worst.head(20)]).drop(columns="badness").astype(object)
    return list(listed.where(listed.notna(), None).to_dict("records"))

"""The audit, from a score table to the figures of audit.json and the subject table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.reference import blame, costs, distributions, doubling, existence, pairs, rates
from benchmarks.reference.comparisons import Comparisons, both_ways, classify
from benchmarks.reference.groups import audit_groups
from benchmarks.reference.identification import Identification
from benchmarks.reference.quartiles import quartile_tests, zoo_strata
from benchmarks.reference.sample_effects import audit_samples
from benchmarks.reference.searches import Searches
from benchmarks.reference.suspects import confusions, suspects


def audit(
    frame: pd.DataFrame,
    *,
    polarity: str = "similarity",
    symmetric: bool = False,
    sample_ids: str = "auto",
    statistic: str = "mean",
    threshold: float | None = None,
    top: int = 1,
    alpha: float = 0.05,
    identification: bool = False,
    is_whole: bool = True,
    sample_effects: bool = False,
    groups: pd.DataFrame | None = None,
    by: Sequence[str] = (),
    dcf: Sequence[float] = (),
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Every figure but the words (reasons, findings) and the histogram, whose bins are free."""
    data = classify(frame, polarity, sample_ids)
    genuine, impostor, sign = data.genuine.score, data.impostor.score, data.sign
    table = rates.all_thresholds(data)
    curve = rates.det_curve(table, len(impostor))
    eer = rates.equal_error(data, table, curve)
    cut = sign * (eer["threshold"] if threshold is None else threshold)
    if threshold is not None and frame["score"].dtype == "float32":
        # A float32 score stands for the decimal that it prints as.
        single = frame["score"].dtype.type(cut)
        cut = min(cut, float(single)) if float(str(single)) == cut else cut
    system = rates.rates_at(data, cut)
    system["threshold"] = eer["threshold"] if threshold is None else threshold
    system |= {"source": "eer" if threshold is None else "given", "target_fmr": None}

    roles = _roles(data, data.genuine, data.impostor, symmetric)
    subjects = _subject_table(data, roles, symmetric, cut)
    tests = _existence(data, roles, subjects, symmetric, alpha)
    samples = None
    if sample_effects:
        samples, stricter = audit_samples(data, symmetric, cut, alpha)
        subjects = subjects.assign(**stricter)

    searched = statistic in ("extreme", "rank")
    searches = Searches(data, symmetric, top) if searched else None
    axes = ["genuine_statistic", "impostor_statistic"]
    subjects[axes[0]], subjects[axes[1]] = _statistics(subjects, statistic, searches)
    axis_sign = sign if statistic in ("mean", "extreme") else 1
    counts = [subjects.genuine_count, subjects.impostor_count]
    if searches and statistic in ("extreme", "rank"):
        counts = searches.counts(statistic, subjects)
        subjects["stratum"] = subjects.groupby(zoo_strata(counts, statistic)).ngroup()
    mirrored = symmetric or (
        impostor.nunique() > 1 and existence.mirrored_share(roles["as_probe"]) > 0.95
    )
    quartiles, subjects["animal"] = quartile_tests(
        subjects, counts, statistic, axis_sign, alpha, mirrored
    )
    both = subjects[(subjects.genuine_count > 0) & (subjects.impostor_count > 0)]

    subjects[axes] *= axis_sign
    for role in roles if sign < 0 else ():
        mean, low, high = (f"{role}_{name}" for name in ("mean", "min", "max"))
        subjects[[mean, low, high]] = -subjects[[mean, high, low]].to_numpy()

    others = {} if threshold is None else {"eer": sign * eer["threshold"]}
    for target, point in curve.threshold.iloc[20::20].items():
        if target * len(impostor) >= 3 and len(subjects) <= 100_000:
            others[f"1_in_{1 / target:.0f}"] = point
    for name, point in others.items():
        for role, wrong in (("genuine", np.less), ("impostor", np.greater_equal)):
            errors = wrong(roles[role].score, point).groupby(roles[role].subject).sum()
            subjects[f"{role}_errors_at_{name}"] = errors.reindex(subjects.index, fill_value=0)

    missing_genuine = int(subjects.genuine_failures.sum())
    figures = {
        "polarity": polarity,
        "alpha": alpha,
        "counts": {
            "rows": len(frame),
            "genuine": len(genuine),
            "impostor": len(impostor),
            "missing_genuine": missing_genuine,
            "missing_impostor": len(data.failed) - missing_genuine,
            "self_comparisons": data.self_comparisons,
            "attacks": 0,
            "subjects": len(subjects),
            "subjects_with_both": len(both),
        },
        "existence": tests | {"pooled": symmetric},
        "quartiles": quartiles | {"top": top},
        "eer": eer,
        "system_threshold": system,
        "operating_points": [
            rates.operating_point(data, curve, target, point)
            for target, point in curve.threshold.iloc[20::20].items()
            if target * len(impostor) >= 3
        ],
        "det": {
            "target_fmr": list(curve.index),
            "thresholds": list(sign * curve.threshold),
            "false_matches": list(curve.false_matches),
            "false_non_matches": list(curve.false_non_matches),
        },
        "correlation": {
            "false_rejects": blame.correlation(both.genuine_mean, both.genuine_errors),
            "false_accepts": blame.correlation(both.impostor_mean, both.impostor_errors),
        },
        "concentration": blame.concentration(subjects),
        "watch_list": {
            "goats": blame.watch_list(subjects, "genuine", "goat", system["false_non_matches"]),
            "lambs": blame.watch_list(subjects, "as_reference", "lamb", system["false_matches"]),
            "wolves": blame.watch_list(subjects, "as_probe", "wolf", system["false_matches"]),
        },
        "separation": distributions.separation(genuine, impostor),
        "degrees_of_freedom": distributions.degrees_of_freedom(impostor, sign),
        "distributions": {
            "genuine": distributions.shape(genuine, sign),
            "impostor": distributions.shape(impostor, sign),
        },
        "identification": (
            Identification(data, symmetric, top, is_whole).figures(
                None if threshold is None else cut
            )
            if identification
            else None
        ),
        "detection_cost": [costs.detection_cost(table, prior, sign) for prior in dcf],
        "baseline": None,
        "sample_effects": samples,
        "conditions": {},  # Their twins take each row's value: see conditions.py.
        "groups": audit_groups(
            data,
            subjects,
            groups,
            by,
            symmetric=symmetric,
            counts=counts,
            statistic=statistic,
            threshold=cut,
            alpha=alpha,
        ),
        "suspects": suspects(data, subjects, cut),
    }
    figures["suspects"]["confusions"] = confusions(data, figures["watch_list"], cut)
    return figures, subjects.reset_index()


def _roles(
    data: Comparisons, genuine: pd.DataFrame, impostor: pd.DataFrame, symmetric: bool
) -> dict[str, pd.DataFrame]:
    """Each role's rows, with the `subject` to whom they are credited and that one's `partner`."""
    place = {subject: index for index, subject in enumerate(data.subject_ids)}

    def credit(rows: pd.DataFrame, subject: str, partner: str) -> pd.DataFrame:
        rows = rows.assign(subject=rows[subject], partner=rows[partner])
        return rows.assign(
            subject_place=rows.subject.map(place), partner_place=rows.partner.map(place)
        )

    pooled = credit(both_ways(impostor), "probe", "reference")
    return {
        "genuine": credit(genuine, "probe", "reference"),
        "as_reference": pooled if symmetric else credit(impostor, "reference", "probe"),
        "as_probe": pooled if symmetric else credit(impostor, "probe", "reference"),
        "impostor": pooled,
    }


def _subject_table(
    data: Comparisons, roles: dict[str, pd.DataFrame], symmetric: bool, threshold: float
) -> pd.DataFrame:
    same = data.failed.probe == data.failed.reference
    failures = _roles(data, data.failed[same], data.failed[~same], symmetric)
    subjects = pd.DataFrame(index=pd.Index(data.subject_ids, name="subject_id"))
    for role, rows in roles.items():
        wrong = rows.score < threshold if role == "genuine" else rows.score >= threshold
        groups = rows.assign(wrong=wrong).groupby("subject")
        counts = {
            "count": groups.size(),
            "errors": groups.wrong.sum(),
            "failures": failures[role].groupby("subject").size(),
        }
        if role != "genuine":
            counts["partners"] = existence.partners(rows, "subject", "partner")
        for name, column in counts.items():
            subjects[f"{role}_{name}"] = column.reindex(subjects.index, fill_value=0)
        for name, method in {"mean": "mean", "sd": "std", "min": "min", "max": "max"}.items():
            subjects[f"{role}_{name}"] = groups.score.agg(method)
        subjects[f"{role}_mean_percentile"] = 100 * (groups.r.mean() + 0.5)
    return subjects


def _existence(
    data: Comparisons,
    roles: dict[str, pd.DataFrame],
    subjects: pd.DataFrame,
    symmetric: bool,
    alpha: float,
) -> dict[str, Any]:
    """Test for each animal, and add a column to `subjects` for those who are named."""
    tests = {}
    for animal, column, role in (
        ("goats", "goat", "genuine"),
        ("lambs", "lamb", "as_reference"),
        ("wolves", "wolf", "as_probe"),
    ):
        rows = roles[role]
        if animal == "goats":
            p, icc, named = doubling.goats(data, symmetric, alpha)
        else:
            rows = pairs.sampled(rows, symmetric, animal, len(subjects))
            icc = existence.impostor_icc(rows)
            p = existence.pooled_p(rows) if symmetric else existence.adjusted_p(rows, alpha)
            independent = existence.independent_scores(rows)
            named = existence.named(rows.groupby("subject").r.mean(), independent, alpha)
        subjects[column] = subjects.index.isin(named)
        tests[animal] = existence.verdict(p, alpha) | {
            "rank_icc": icc,
            "subjects": rows.subject.nunique(),
            "named": len(named),
            "paper": existence.paper_test(roles[role], alpha),
        }
    return tests


def _statistics(
    subjects: pd.DataFrame, statistic: str, searches: Searches | None
) -> tuple[pd.Series, pd.Series]:
    if searches and statistic in ("extreme", "rank"):
        return searches.extreme() if statistic == "extreme" else searches.rank()
    if statistic == "errors":
        fnmr = subjects.genuine_errors / subjects.genuine_count
        return -fnmr, subjects.impostor_errors / subjects.impostor_count
    return subjects.genuine_mean, subjects.impostor_mean

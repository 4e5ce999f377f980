"""Compare a whole audit with the reference implementation's."""

import math
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from benchmarks import reference
from benchmarks.reference.comparisons import classify
from benchmarks.reference.distributions import histogram

SCORE_COLUMNS = ("_mean", "_sd", "_statistic")
EXACT_FIGURES = ("threshold", "thresholds", "min", "max", "quantiles")
SCORE_FIGURES = ("mean", "genuine_mean", "other_genuine_mean", "sd", "low", "high")
MOMENT_FIGURES = ("separation", "skewness", "excess_kurtosis", "correlation", "degrees_of_freedom")


def assert_agrees(result, frame, **options):
    """`options` are those of `reference.audit`. The polarity defaults to the result's."""
    if options.get("polarity", "auto") == "auto":
        options["polarity"] = result.figures.polarity
    if searched := result.identification:
        options["is_whole"] = searched.kind == "whole"
    figures, subjects = reference.audit(frame, **options)
    found = asdict(result.figures)
    found |= found.pop("analyses")
    found["identification"] = _exact_part(found["identification"], figures["identification"])

    data = classify(frame, options["polarity"], options.get("sample_ids", "auto"))
    edges = found["distributions"]["histogram"]["edges"]
    figures["distributions"]["histogram"] = {
        "edges": edges,
        "genuine": histogram(data.genuine.score, edges, data.sign),
        "impostor": histogram(data.impostor.score, edges, data.sign),
    }

    # A sum of floats is good to some ulps of the largest score. Where that is much of the spread
    # (a large offset), whatever is made of moments inherits the error.
    rounding = 64 * np.spacing(max(data.genuine.score.abs().max(), data.impostor.score.abs().max()))
    spreads = [figures["distributions"][name]["sd"] for name in ("genuine", "impostor")]
    conditioning = rounding / min([spread for spread in spreads if spread] or [math.inf])
    _assert_same_subjects(result.subjects.to_pandas(), subjects, rounding)
    differences = list(_differences(found, figures, (), rounding, conditioning))
    assert not differences, "\n".join(differences)


def assert_identifies(result, wanted):
    differences = list(_differences(_exact_part(asdict(result), wanted), wanted, (), 0, 0))
    assert not differences, "\n".join(differences)


def _exact_part(found, wanted):
    """The reference has identification's exact figures. The calibration judges the others."""
    if isinstance(wanted, dict) and found:
        return {key: _exact_part(found[key], value) for key, value in wanted.items()}
    if isinstance(wanted, list) and len(found) == len(wanted):
        return list(map(_exact_part, found, wanted))
    return found


def _assert_same_subjects(found, wanted, rounding):
    assert sorted(found.columns) == sorted(wanted.columns)
    for name in wanted.columns:
        if name in ("subject_id", "animal") or name.startswith("group_"):
            assert _texts(found[name]) == _texts(wanted[name]), name
            continue
        rtol, atol = 0, 0
        if name.endswith(SCORE_COLUMNS):
            rtol, atol = 1e-9, rounding
        elif name.endswith("_percentile"):
            atol = 1e-9
        np.testing.assert_allclose(
            found[name].astype(float), wanted[name].astype(float), rtol, atol, err_msg=name
        )


def _texts(column):
    return [None if pd.isna(value) else value for value in column]


def _differences(found, wanted, path, rounding, conditioning):
    if isinstance(wanted, dict) and isinstance(found, dict):
        assert found.keys() - {"reason", "findings", "requirements"} == wanted.keys(), path
        for key, value in wanted.items():
            yield from _differences(found[key], value, (*path, key), rounding, conditioning)
    elif isinstance(wanted, list | tuple) and found is not None and len(found) == len(wanted):
        for index, pair in enumerate(zip(found, wanted, strict=True)):
            yield from _differences(*pair, (*path, index), rounding, conditioning)
    elif not _same(found, wanted, path, rounding, conditioning):
        yield f"{'.'.join(map(str, path))}: {found!r}, but the reference has {wanted!r}"


def _same(found, wanted, path, rounding, conditioning):
    name = next(key for key in reversed(path) if isinstance(key, str))
    if not (isinstance(wanted, float) and isinstance(found, float)) or name in EXACT_FIGURES:
        return found == wanted
    if (path[0], name) == ("suspects", "score"):
        return found == wanted
    if not math.isfinite(found):
        return False
    if name == "log10_p" and wanted < -300 and path[0] != "correlation":
        return found < -299  # SciPy has underflowed; the tails are checked against mpmath.
    if name == "log10_p" and path[0] == "correlation":
        # Near |r| = 1, one ulp of r moves p by orders of magnitude.
        return max(found, wanted) < -6 or found == pytest.approx(wanted, abs=1e-6 + conditioning)
    if name in SCORE_FIGURES:
        return found == pytest.approx(wanted, rel=1e-9, abs=rounding)
    slack = conditioning if set(path) & set(MOMENT_FIGURES) else 0
    return found == pytest.approx(wanted, rel=1e-7 + slack, abs=1e-9 + slack)

"""The best impostor pairs and the worst genuine comparisons, by sorting everything."""

from typing import Any

import pandas as pd

from benchmarks.reference.comparisons import Comparisons

LISTED = 100
CONFUSED = 5


def confusions(data: Comparisons, watch_list: dict[str, Any], threshold: float) -> dict[str, Any]:
    accepted = data.impostor[data.impostor.score >= threshold]
    exchanged = accepted.rename(columns={"probe": "reference", "reference": "probe"})
    pairs = pd.concat([accepted, exchanged]).groupby(["probe", "reference"]).score
    pairs = pairs.agg(times="size", best="max").reset_index()
    pairs = pairs.sort_values(["times", "best", "reference"], ascending=[False, False, True])
    standing = pairs.groupby(["probe", "times", "best"])
    place = pairs.groupby("probe").cumcount()
    pairs = pairs[place.groupby(standing.ngroup()).transform("max") < CONFUSED]
    watched = {each["subject_id"] for listed in watch_list.values() for each in listed}
    return {
        subject: [
            {"subject_id": row.reference, "false_matches": row.times, "score": data.sign * row.best}
            for row in own.itertuples()
        ]
        for subject, own in pairs[pairs.probe.isin(watched)].groupby("probe")
    }


def suspects(data: Comparisons, subjects: pd.DataFrame, threshold: float) -> dict[str, Any]:
    """`subjects` is the finished subject table, in the input's own units."""
    rows = data.impostor
    in_order = rows.probe < rows.reference
    rows = rows.assign(
        one=rows.probe.where(in_order, rows.reference),
        other=rows.reference.where(in_order, rows.probe),
        accepted=rows.score >= threshold,
    )
    pairs = rows.groupby(["one", "other"]).agg(score=("score", "max"), accepted=("accepted", "sum"))
    pairs = pairs.reset_index().sort_values(
        ["score", "one", "other"], ascending=[False, True, True]
    )
    genuine = data.genuine.sort_values(["score", "probe", "probe_sample", "reference_sample"])

    def genuine_mean(subject: str) -> float | None:
        return subjects.genuine_mean[subject] if subjects.genuine_count[subject] else None

    errors = subjects.impostor_errors
    return {
        "impostor_pairs": [
            {
                "subject_id": pair.one,
                "other_subject_id": pair.other,
                "score": data.sign * pair.score,
                "false_matches": pair.accepted,
                "false_matches_with_others": errors[pair.one] - pair.accepted,
                "other_false_matches_with_others": errors[pair.other] - pair.accepted,
                "genuine_mean": genuine_mean(pair.one),
                "other_genuine_mean": genuine_mean(pair.other),
            }
            for pair in pairs.head(LISTED).itertuples()
        ],
        "genuine_comparisons": [
            {
                "subject_id": row.probe,
                "probe_sample_id": row.probe_sample or None,
                "reference_sample_id": row.reference_sample or None,
                "score": data.sign * row.score,
                "rejected": row.score < threshold,
                "genuine_scores": subjects.genuine_count[row.probe],
                "false_non_matches": subjects.genuine_errors[row.probe],
                "genuine_mean": genuine_mean(row.probe),
            }
            for row in genuine.head(LISTED).itertuples()
        ],
    }

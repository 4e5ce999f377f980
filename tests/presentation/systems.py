"""Small systems whose audits are worth showing."""

import numpy as np
import pandas as pd

from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE, REFERENCE_SAMPLE, trials

AWKWARD_IDS = [
    "</script><script>window.injected=1</script>",
    "<img src=x onerror='window.injected=1'>",
    "<!--<script>",
    "<b>bold</b> &amp; {{ 7*7 }} %{x}",
    r"$\frac{$ and $x^2$",
    "=1+1",
    "+31 20",
    "-5",
    "@SUM(A1)",
    "'=1+1",
    "[bold red]markup[/]",
    "red\x1b[31m\x1b]0;title\x07",
    "two\nlines",
    "right\u202eleft",
    "王小明",
    'O\'Brien, "Pat"',
    "long-" * 30,
    "__proto__",
    "007",
    "7",
]


def named(frame, ids):
    ids = np.array(ids, dtype=object)
    return frame.assign(**{column: ids[frame[column]] for column in (PROBE, REFERENCE)})


def system(subjects=120, kind="float64", samples=0):
    """person-005 is a goat."""
    frame = trials(0, rows=100 * subjects, subjects=subjects, kind=kind, samples=samples)
    if kind == "float64":
        frame.loc[(frame[PROBE] == 5) & (frame[REFERENCE] == 5), "score"] -= 3
    for column in (PROBE_SAMPLE, REFERENCE_SAMPLE) if samples else ():
        frame[column] = "capture-" + frame[column].astype(str)
    return named(frame, [f"person-{number:03}" for number in range(subjects)])


def with_glasses(subjects=120):
    """Scores, and a table of groups: every fourth subject wears glasses and matches no one.

    person-010 and person-011 are one person. The site is unrelated, and unknown for five.
    """
    scores, numbers = system(subjects, samples=5), np.arange(subjects)
    ids = np.array([f"person-{number:03}" for number in numbers])
    wearers = ids[numbers % 4 == 0]
    scores.loc[scores[PROBE].isin(wearers) | scores[REFERENCE].isin(wearers), "score"] -= 2.5
    twins = scores[(scores[PROBE] == "person-010") & (scores[REFERENCE] == "person-010")][:3]
    twins = twins.assign(
        **{REFERENCE: "person-011", REFERENCE_SAMPLE: "capture-1100", "score": 6.5}
    )
    groups = pd.DataFrame(
        {
            "subject": ids,
            "Glasses": np.where(numbers % 4 == 0, "yes", "no"),
            "Site": np.where(numbers < 5, "", np.array(["north", "south", "east"])[numbers % 3]),
        }
    )
    return pd.concat([scores, twins]), groups


def awkward_system():
    ids = ["first", "second", *AWKWARD_IDS, "last but one", "last"]
    frame = named(trials(1, rows=3000, subjects=len(ids), samples=4), ids)
    for subject, sample in ((PROBE, PROBE_SAMPLE), (REFERENCE, REFERENCE_SAMPLE)):
        frame[sample] = frame[subject] + frame[sample].astype(str)
    return frame


AWKWARD_COLUMNS = ["<img src=x> $\\frac{$ ../\x1b[31m", "animal"]


def awkward_groups():
    """Each of the awkward ids also names a group."""
    first, second = AWKWARD_COLUMNS
    return pd.DataFrame({"subject": AWKWARD_IDS, first: AWKWARD_IDS[::-1], second: "=cmd|$x"})


def cross_match(subjects, genuine, impostor):
    """Every genuine score is one value and every impostor score another, so all subjects tie."""
    ids = [f"person-{number:03}" for number in range(subjects)]
    rows = [(a, b, genuine if a == b else impostor) for a in ids for b in ids]
    return pd.DataFrame(rows, columns=[PROBE, REFERENCE, "score"])

"""Small systems whose audits are worth showing."""

import numpy as np
import pandas as pd

from tests.score_tables import PROBE, REFERENCE, trials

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


def system(subjects=120, kind="float64"):
    """person-005 is a goat."""
    frame = trials(0, rows=100 * subjects, subjects=subjects, kind=kind)
    if kind == "float64":
        frame.loc[(frame[PROBE] == 5) & (frame[REFERENCE] == 5), "score"] -= 3
    return named(frame, [f"person-{number:03}" for number in range(subjects)])


def awkward_system():
    ids = ["first", "second", *AWKWARD_IDS, "last but one", "last"]
    return named(trials(1, rows=3000, subjects=len(ids)), ids)


def cross_match(subjects, genuine, impostor):
    """Every genuine score is one value and every impostor score another, so all subjects tie."""
    ids = [f"person-{number:03}" for number in range(subjects)]
    rows = [(a, b, genuine if a == b else impostor) for a in ids for b in ids]
    return pd.DataFrame(rows, columns=[PROBE, REFERENCE, "score"])

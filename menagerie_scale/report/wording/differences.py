"""Differences of error rates, as a table and in words."""

from collections.abc import Mapping

from menagerie_scale.report.wording.numbers import number, rate
from menagerie_scale.report.wording.table import Cell, Row, Table, figure
from menagerie_scale.stats.differences import Difference
from menagerie_scale.text import visible


def points(change: float) -> str:
    """In percentage points."""
    return ("+" if change > 0 else "") + number(100 * change, 2)


def differences_table(
    title: str, differences: Mapping[str, Difference], names: tuple[str, str], note: str
) -> Table:
    rows: list[Row] = [
        {
            "": visible(name),
            ("before", names[0]): figure(each.before, rate),
            ("after", names[1]): figure(each.after, rate),
            "Change (points)": Cell(" to ".join(map(points, each.interval)), "number"),
            "Verdict": Cell(each.verdict, "verdict"),
        }
        for name, each in differences.items()
    ]
    return Table(title, rows, [note], expendable=["Change (points)"])


def movement(name: str, difference: Difference) -> str:
    verb = "rose" if difference.after > difference.before else "fell"
    return f"the {name} {verb} from {rate(difference.before)} to {rate(difference.after)}"

"""The error rates of groups or conditions, side by side."""

from collections.abc import Sequence

from menagerie_scale.report.wording.numbers import MISSING, interval, rate
from menagerie_scale.report.wording.rates import (
    FMR_ERRORS,
    FMR_INTERVAL,
    FNMR_ERRORS,
    FNMR_INTERVAL,
    THIN,
    marked,
)
from menagerie_scale.report.wording.table import Cell, Row, Table, figure, out_of
from menagerie_scale.stats.intervals import Interval
from menagerie_scale.stats.part_rates import Rates
from menagerie_scale.text import clipped

ERRORS = {"fmr": "false accepts", "fnmr": "false rejects"}


def quoted(name: str) -> str:
    return f'"{clipped(name, 40)}"'


def _interval(ends: Interval | None) -> Cell:
    return Cell(interval(ends), "number", ends[1]) if ends else Cell(MISSING, "number")


def table_of_rates(
    title: str, names: list[Row], rates: Sequence[Rates], failures: bool, notes: list[str]
) -> Table:
    """`names` are the first cells of each row."""
    if any(each.fmr_thin or each.fnmr_thin for each in rates):
        notes = [THIN, *notes]
    rows: list[Row] = [
        {
            **name,
            "FMR": marked(each.fmr, each.fmr_thin),
            FMR_INTERVAL: _interval(each.fmr_interval),
            FMR_ERRORS: out_of(each.false_matches, each.impostor),
            "FNMR": marked(each.fnmr, each.fnmr_thin),
            FNMR_INTERVAL: _interval(each.fnmr_interval),
            FNMR_ERRORS: out_of(each.false_non_matches, each.genuine),
            "With failures": figure(each.fnmr_with_failures, rate) if failures else None,
        }
        for name, each in zip(names, rates, strict=True)
    ]
    return Table(
        title,
        rows,
        [" ".join(notes)] if notes else [],
        sortable=len(rows) > 2,
        expendable=[FMR_ERRORS, FNMR_ERRORS, "With failures", FMR_INTERVAL, FNMR_INTERVAL],
    )

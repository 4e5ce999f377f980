"""A comparison for a terminal or a pipe."""

from collections.abc import Iterator

from menagerie_scale.report.terminal import passage, tabulated
from menagerie_scale.text import listing, plural
from menagerie_scale.tools.compare import tables
from menagerie_scale.tools.compare.conclusion import (
    FUSION_LIMITS,
    conclusion,
    headline,
    pair_conclusion,
)
from menagerie_scale.tools.compare.result import ComparisonFigures


def styled_summary(comparison: ComparisonFigures) -> str:
    """With escape codes, which `click.echo` drops unless it writes to a terminal."""
    return "\n\n".join(filter(None, _blocks(comparison)))


def _blocks(comparison: ComparisonFigures) -> Iterator[str]:
    names = [system.name for system in comparison.systems]
    short = tables.short_names(comparison)
    shared = plural(comparison.subjects_in_all, "subject")
    yield passage(f"Comparison of {len(names)} audits", [f"{listing(names)} share {shared}."])
    yield passage("Read this first", [caveat.message for caveat in comparison.findings])
    yield passage(headline(comparison), conclusion(comparison))
    yield tabulated(tables.systems_table(comparison))
    yield tabulated(tables.fnmr_table(comparison))
    if len(names) > 2:
        yield tabulated(tables.ranges_table(comparison))
    yield tabulated(tables.verdicts_table(comparison))
    for pair in comparison.pairs:
        if len(comparison.pairs) > 1:
            yield passage(f"{pair.first} and {pair.second}", pair_conclusion(pair))
        yield tabulated(tables.corner_table(pair, short))
        yield tabulated(tables.animals_table(pair, short))
        yield tabulated(tables.correlations_table(pair))
        yield tabulated(tables.errors_table(pair, short))
        yield tabulated(tables.lasting_table(pair, most=5))
    yield passage("On fusion", [FUSION_LIMITS])

"""Error rates and the single-number measures, as tables."""

from collections.abc import Collection, Sequence

from menagerie_scale.report.wording.animals import HALF_EACH
from menagerie_scale.report.wording.numbers import (
    interval,
    number,
    one_in,
    p_value,
    rate,
    score,
    share,
    threshold,
)
from menagerie_scale.report.wording.table import Cell, Heading, Row, Table, figure, out_of
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.rates import ErrorRates, OperatingPoint
from menagerie_scale.text import plural

FMR_INTERVAL, FNMR_INTERVAL = ("FMR", "95% interval"), ("FNMR", "95% interval")
FMR_ERRORS, FNMR_ERRORS = ("FMR", "Errors"), ("FNMR", "Errors")
THIN = "* Thin evidence: fewer than 30 errors."
NO_RANKING = (
    "None of these numbers ranks systems: two systems with the same value can err very "
    "differently. Compare error rates at the operating point that matters."
)


def marked(value: float | None, thin: bool) -> Cell:
    return Cell(rate(value) + ("*" if thin and value is not None else ""), "number", value)


def rates_table(figures: Figures) -> Table:
    return _rates_table(figures, figures.operating_points)


def main_rates_table(figures: Figures, most: int) -> Table:
    """At the system threshold, and at the strictest targets that have enough false accepts."""
    firm = [point for point in reversed(figures.operating_points) if not point.fmr_thin]
    table = _rates_table(figures, firm[:most][::-1])
    names: dict[Heading, Heading] = {"FMR": "False accepts", "FNMR": "False rejects"}
    left_out = (FMR_INTERVAL, FMR_ERRORS, FNMR_ERRORS)
    rows = [
        {names.get(column, column): cell for column, cell in row.items() if column not in left_out}
        for row in table.rows
    ]
    return Table(
        _eer(figures),
        rows,
        _caveats(figures, [figures.system_threshold, *firm[:most]]),
        expendable=[FNMR_INTERVAL],
    )


def _eer(figures: Figures) -> str:
    value = marked(figures.eer.value, figures.eer.thin).text
    return f"The equal error rate (EER) is {value} (95% interval {interval(figures.eer.interval)})"


def _caveats(figures: Figures, points: Collection[ErrorRates]) -> list[str]:
    notes = []
    if figures.eer.thin or any(point.fmr_thin or point.fnmr_thin for point in points):
        notes.append(THIN)
    if figures.eer.approximate or any(point.approximate for point in points):
        notes.append("The intervals are approximate: they rest on 30 subjects or fewer.")
    return notes


def _rates_table(figures: Figures, targets: Sequence[OperatingPoint]) -> Table:
    system = figures.system_threshold
    has_failures = figures.counts.missing_genuine > 0
    points: dict[str, ErrorRates] = {one_in(point.target_fmr): point for point in targets}
    name = "Given" if system.source == "given" else "Equal errors"
    if system.target_fmr:
        name = one_in(system.target_fmr)
    if name not in points:
        points = {name: system, **points}
    rows: list[Row] = [
        {
            "FMR target": name,
            "Threshold": Cell(threshold(point.threshold, figures), "number"),
            "FMR": marked(point.fmr, point.fmr_thin),
            FMR_INTERVAL: Cell(interval(point.fmr_interval), "number"),
            FMR_ERRORS: figure(point.false_matches),
            "FNMR": marked(point.fnmr, point.fnmr_thin),
            FNMR_INTERVAL: Cell(interval(point.fnmr_interval), "number"),
            FNMR_ERRORS: figure(point.false_non_matches),
            "With failures": figure(point.fnmr_with_failures, rate) if has_failures else None,
        }
        for name, point in points.items()
    ]
    notes = [
        "FMR: impostor comparisons accepted. FNMR: genuine comparisons rejected.",
        f"{_eer(figures)}. Alone, it does not rank systems.",
        *_caveats(figures, points.values()),
    ]
    expendable: list[Heading] = [FMR_INTERVAL, FNMR_ERRORS, FMR_ERRORS, "With failures", "FMR"]
    return Table("Error rates by threshold", rows, notes, expendable=expendable)


def _measures(figures: Figures) -> list[tuple[str, float | None]]:
    measures = [
        ("d'", figures.separation.d_prime),
        ("Fisher ratio", figures.separation.fisher_ratio),
        ("Divergence", figures.separation.divergence),
    ]
    if figures.degrees_of_freedom:
        measures.append(("Degrees of freedom", figures.degrees_of_freedom.n))
    return measures


def measures_text(figures: Figures) -> str:
    values = "; ".join(
        f"{name} {'undefined' if value is None else number(value)}"
        for name, value in _measures(figures)
    )
    return f"{values}. {NO_RANKING}"


def measures_table(figures: Figures) -> Table:
    rows: list[Row] = [
        {"Measure": name, "Value": figure(value, number)} for name, value in _measures(figures)
    ]
    return Table("Single-number measures", rows, [NO_RANKING])


def shape_table(figures: Figures) -> Table:
    classes = figures.distributions
    rows: list[Row] = []
    for name, shape in (("Genuine", classes.genuine), ("Impostor", classes.impostor)):
        median = shape.quantiles[shape.quantile_levels.index(0.5)]
        row: Row = {
            "": name,
            "Mean": Cell(score(shape.mean, figures), "number"),
            "SD": figure(shape.sd, number),
            "Lowest": Cell(score(shape.min, figures), "number"),
            "Median": Cell(score(median, figures), "number"),
            "Highest": Cell(score(shape.max, figures), "number"),
            "Skewness": figure(shape.skewness, number),
            "Excess kurtosis": figure(shape.excess_kurtosis, number),
        }
        rows.append(row)
    return Table("The shape of each class", rows)


def binomial_table(figures: Figures) -> Table | None:
    if not (figures.degrees_of_freedom and (fit := figures.degrees_of_freedom.fit)):
        return None
    rows: list[Row] = [
        {
            "From score": Cell(score(tail.score, figures), "number"),
            "Observed": figure(tail.observed),
            "Model": figure(tail.expected, number),
            "Observed / model": figure(tail.ratio, number),
        }
        for tail in fit.tail
    ]
    note = (
        "A ratio above 1 means more false accepts than the degrees of freedom promise. The "
        f"largest gap between the two cumulative distributions is {share(fit.largest_gap)}."
    )
    title = f"The impostor tail against a binomial of {plural(fit.trials, 'trial')}"
    return Table(title, rows, [note])


def concentration_table(figures: Figures) -> Table:
    curves, correlation = figures.concentration, figures.correlation
    rows: list[Row] = [
        {
            "": name,
            "Worst 1%": figure(curve.worst_1_percent, share),
            ("Worst 1%", "By chance"): figure(curve.chance_1_percent, share),
            "Worst 5%": figure(curve.worst_5_percent, share),
            ("Worst 5%", "By chance"): figure(curve.chance_5_percent, share),
            "Worst 25%": figure(curve.worst_25_percent, share),
            ("Worst 25%", "By chance"): figure(curve.chance_25_percent, share),
            "Subjects with any": out_of(curve.subjects_with_errors, curve.subjects),
            "Correlation r": figure(link.r, lambda r: number(r, 2)),
            "p": figure(link.log10_p, p_value),
        }
        for name, curve, link in (
            ("False rejects", curves.false_rejects, correlation.false_rejects),
            ("False accepts", curves.false_accepts, correlation.false_accepts),
        )
        if curve
    ]
    note = (
        "By chance: the same share if the errors fell at random on the comparisons. "
        "r is Pearson's correlation of a subject's errors with how alike their mean score "
        "says they are. The further from 0, the better the zoo plot predicts errors."
    )
    return Table("Share of errors that falls to the worst subjects", rows, [note, HALF_EACH])

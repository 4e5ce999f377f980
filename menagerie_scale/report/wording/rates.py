"""Error rates and the single-number measures, as tables."""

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
from menagerie_scale.report.wording.table import Cell, Table, figure, out_of
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.rates import ErrorRates
from menagerie_scale.text import plural

THIN = "* Thin evidence: fewer than 30 errors."
NO_RANKING = (
    "None of these numbers ranks systems: two systems with the same value can err very "
    "differently. Compare error rates at the operating point that matters."
)


def marked(value: float | None, thin: bool) -> Cell:
    return Cell(rate(value) + ("*" if thin else ""), "number", value)


def equal_error(figures: Figures) -> str:
    eer = figures.eer
    return (
        f"The equal error rate (EER) is {rate(eer.value)}{'*' if eer.thin else ''} "
        f"(95% interval {interval(eer.interval)}). Alone, it does not rank systems."
    )


def rates_table(figures: Figures) -> Table:
    system, failures = figures.system_threshold, figures.counts.missing_genuine > 0
    points: dict[str, ErrorRates] = {
        "Given" if system.source == "given" else "Equal errors": system,
        **{one_in(point.target_fmr): point for point in figures.operating_points},
    }
    return Table(
        "Error rates by threshold",
        [
            *("FMR target", "Threshold", "FMR", "95% interval", "Errors"),
            *("FNMR", "95% interval", "Errors", *["With failures"] * failures),
        ],
        [
            [
                name,
                Cell(threshold(point.threshold, figures), "number"),
                marked(point.fmr, point.fmr_thin),
                Cell(interval(point.fmr_interval), "number"),
                figure(point.false_matches),
                marked(point.fnmr, point.fnmr_thin),
                Cell(interval(point.fnmr_interval), "number"),
                figure(point.false_non_matches),
                *[figure(point.fnmr_with_failures, rate)] * failures,
            ]
            for name, point in points.items()
        ],
        _rates_notes(figures, list(points.values())),
        expendable=[3, 7, 4, 8, 2],
    )


def _rates_notes(figures: Figures, rates: list[ErrorRates]) -> list[str]:
    notes = [
        "FMR: impostor comparisons accepted. FNMR: genuine comparisons rejected.",
        equal_error(figures),
    ]
    if figures.eer.thin or any(r.fmr_thin or r.fnmr_thin for r in rates):
        notes.append(THIN)
    if figures.eer.approximate or any(r.approximate for r in rates):
        notes.append("The intervals are approximate: they rest on 30 subjects or fewer.")
    return notes


def _measures(figures: Figures) -> list[tuple[str, float | None]]:
    separation, freedom = figures.separation, figures.degrees_of_freedom
    return [
        ("d'", separation.d_prime),
        ("Fisher ratio", separation.fisher_ratio),
        ("Divergence", separation.divergence),
        *([("Degrees of freedom", freedom.n)] if freedom else []),
    ]


def measures_text(figures: Figures) -> str:
    values = "; ".join(
        f"{name} {'undefined' if value is None else number(value)}"
        for name, value in _measures(figures)
    )
    return f"{values}. {NO_RANKING}"


def measures_table(figures: Figures) -> Table:
    rows: list[list[Cell | str]] = [[name, figure(v, number)] for name, v in _measures(figures)]
    return Table("Single-number measures", ["Measure", "Value"], rows, [NO_RANKING])


def shape_table(figures: Figures) -> Table:
    classes = figures.distributions
    return Table(
        "The shape of each class",
        ["", "Mean", "SD", "Lowest", "Median", "Highest", "Skewness", "Excess kurtosis"],
        [
            [
                name,
                Cell(score(shape.mean, figures), "number"),
                figure(shape.sd, number),
                *(
                    Cell(score(value, figures), "number")
                    for value in (
                        shape.min,
                        shape.quantiles[shape.quantile_levels.index(0.5)],
                        shape.max,
                    )
                ),
                figure(shape.skewness, number),
                figure(shape.excess_kurtosis, number),
            ]
            for name, shape in (("Genuine", classes.genuine), ("Impostor", classes.impostor))
        ],
    )


def binomial_table(figures: Figures) -> Table | None:
    if not (figures.degrees_of_freedom and (fit := figures.degrees_of_freedom.fit)):
        return None
    return Table(
        f"The impostor tail against a binomial of {plural(fit.trials, 'trial')}",
        ["From score", "Observed", "Model", "Observed / model"],
        [
            [
                Cell(score(tail.score, figures), "number"),
                figure(tail.observed),
                figure(tail.expected, number),
                figure(tail.ratio, number),
            ]
            for tail in fit.tail
        ],
        [
            "A ratio above 1 means more false accepts than the degrees of freedom promise. The "
            f"largest gap between the two cumulative distributions is {share(fit.largest_gap)}."
        ],
    )


def concentration_table(figures: Figures) -> Table:
    curves, correlation = figures.concentration, figures.correlation
    return Table(
        "Share of errors that falls to the worst subjects",
        ["", "Worst 1%", "Worst 5%", "Worst 25%", "Subjects with any", "Correlation r", "p"],
        [
            [
                name,
                figure(curve.worst_1_percent, share),
                figure(curve.worst_5_percent, share),
                figure(curve.worst_25_percent, share),
                out_of(curve.subjects_with_errors, curve.subjects),
                figure(link.r, lambda r: number(r, 2)),
                figure(link.log10_p, p_value),
            ]
            for name, curve, link in (
                ("False rejects", curves.false_rejects, correlation.false_rejects),
                ("False accepts", curves.false_accepts, correlation.false_accepts),
            )
            if curve
        ],
        [
            "r is Pearson's correlation of a subject's errors with how alike their mean score "
            "says they are. The further from 0, the better the zoo plot predicts errors."
        ],
    )

"""Numbers with the digits that they deserve."""

import math

from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.intervals import Interval

MISSING = "-"


def _decimals(value: float, digits: int) -> int:
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return max(0, digits - 1 - exponent) if value else 0


def number(value: float | None, digits: int = 3) -> str:
    """With at least this many significant digits, and all those before the point."""
    if value is None:
        return MISSING
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    return f"{value + 0.0:,.{_decimals(value, digits)}f}"


def roughly(count: float) -> str:
    """Two significant digits, written out."""
    return f"{float(f'{count:.2g}'):,.0f}"


def rate(value: float | None, digits: int = 3) -> str:
    """A percentage that reads 0% or 100% only when it is exactly so."""
    if value is None:
        return MISSING
    if value in (0, 1):
        return f"{abs(value):.0%}"
    percent = 100 * value
    if abs(percent) < 0.0995:
        return f"{percent:.{_decimals(percent, 2)}f}".rstrip("0") + "%"
    return f"{percent:.{max(_decimals(percent, digits), _decimals(100 - percent, 1))}f}%"


def share(value: float | None) -> str:
    return rate(value, 2)


def brief_share(value: float | None) -> str:
    """For a share of a whole, never for an error rate."""
    return "<0.1%" if value and value < 0.001 else share(value)


def interval(ends: Interval) -> str:
    low, high = ends
    # A lone subject's interval can start a dozen zeros after the point. Rounding down is safe.
    low = 0 if low < high / 1e4 else low
    digits = 2 if high - low > high / 5 else 3
    return f"{rate(low, digits)} to {rate(high, digits)}"


def one_in(value: float) -> str:
    return f"1 in {1 / value:,.0f}"


def p_value(log10_p: float | None) -> str:
    if log10_p is None:
        return MISSING
    if log10_p >= -3:
        return f"{10**log10_p:.{3 if log10_p < -1 else 2}f}"
    if log10_p < -99:
        return "<1e-99"
    exponent = math.floor(log10_p)
    leading = round(10 ** (log10_p - exponent))
    return f"1e{exponent + 1}" if leading == 10 else f"{leading}e{exponent}"


def score(value: float | None, figures: Figures, digits: int = 3) -> str:
    """Digits are counted from the scores' spread, so that a large offset hides nothing."""
    if value is None:
        return MISSING
    if value % 1 == 0 and abs(value) < 1e15:
        return f"{value + 0.0:.0f}"
    # Between quantiles, since a failure marker would swamp a standard deviation.
    spread = max(
        shape.quantiles[shape.quantile_levels.index(0.75)]
        - shape.quantiles[shape.quantile_levels.index(0.25)]
        for shape in (figures.distributions.genuine, figures.distributions.impostor)
    )
    if not 1e-9 < spread < 1e12:
        return f"{value + 0.0:.{17 if 0 < spread < 1e-3 * abs(value) else 6}g}"
    return f"{value + 0.0:.{_decimals(spread, digits)}f}"


def threshold(value: float, figures: Figures) -> str:
    """One that only just rejects everything would round to the best score, which accepts some."""
    shapes = figures.distributions.genuine, figures.distributions.impostor
    if figures.polarity == "similarity":
        side, best = ">", max(shape.max for shape in shapes)
    else:
        side, best = "<", min(shape.min for shape in shapes)
    if value == math.nextafter(best, math.inf if side == ">" else -math.inf):
        return side + score(best, figures, digits=4)
    return score(value, figures, digits=4)

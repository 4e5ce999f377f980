"""Numbers with the digits that they deserve."""

import math

from menagerie_scale.figures import Figures, Interval

MISSING = "-"


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0


def number(value: float | None, digits: int = 3) -> str:
    """With at least this many significant digits, and all those before the point."""
    if value is None:
        return MISSING
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    return f"{value + 0.0:,.{_decimals(value, digits)}f}"


def rate(value: float | None, digits: int = 3) -> str:
    """A percentage that reads 0% or 100% only when it is exactly so."""
    if value is None:
        return MISSING
    if value in (0, 1):
        return f"{abs(value):.0%}"
    percent = 100 * value
    if abs(percent) < 0.1:
        return f"{percent:.{_decimals(percent, 2)}f}".rstrip("0") + "%"
    return f"{percent:.{max(_decimals(percent, digits), _decimals(100 - percent, 1))}f}%"


def share(value: float | None) -> str:
    return rate(value, 2)


def interval(ends: Interval) -> str:
    return f"{share(ends[0])} to {share(ends[1])}"


def one_in(value: float) -> str:
    return f"1 in {1 / value:,.0f}"


def p_value(log10_p: float | None) -> str:
    if log10_p is None:
        return MISSING
    if log10_p >= -3:
        return f"{10**log10_p:.{3 if log10_p < -1 else 2}f}"
    exponent = math.floor(log10_p)
    leading = round(10 ** (log10_p - exponent))
    return f"1e{exponent + 1}" if leading == 10 else f"{leading}e{exponent}"


def score(value: float | None, figures: Figures, digits: int = 4) -> str:
    """Digits are counted from the scores' spread, so that a large offset hides nothing."""
    if value is None:
        return MISSING
    spread = max(figures.distributions.genuine.sd, figures.distributions.impostor.sd)
    if spread and value:
        digits += math.floor(math.log10(abs(value))) - math.floor(math.log10(spread))
    digits = min(17, max(digits, 2, len(f"{abs(value):.0f}") if abs(value) < 1e12 else 0))
    return f"{value + 0.0:.{digits}g}"


def threshold(value: float, figures: Figures) -> str:
    return score(value, figures, digits=5)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))

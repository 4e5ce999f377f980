"""Dates as logs write them, as days from 1970-01-01, with NaN for what is no date."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.io.arrow import from_numpy, values_of
from menagerie_scale.io.cells.categories import matches
from menagerie_scale.io.table import BadCell

Days = NDArray[np.float64]

DATE = r"^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][a-z]{3}[- ]\d{4})([T, ]+\d\d?:\d\d.*)?$"
_PLAIN_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%d-%b-%Y", "%d %b %Y")
_ORDERED_FORMS = {
    name: tuple(mark.join([*parts, year]) for mark in "/-." for year in ("%Y", "%y"))
    for name, parts in {"day-first": ("%d", "%m"), "month-first": ("%m", "%d")}.items()
}
_TIME_WORDS = r"\b(date|day|ts|at|when|created|captured|enroll?ed)\b|time|stamp|epoch|unix"


def names_a_time(title: str) -> bool:
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", title)
    return re.search(_TIME_WORDS, words, re.IGNORECASE) is not None


def days_of_texts(texts: pa.Array, date_format: str, title: str) -> Days:
    """The time of day is ignored. Raise a `BadCell` if day and month could be taken either way."""
    days, rows = np.full(len(texts), np.nan), np.flatnonzero(matches(texts, DATE))
    dates = pc.replace_substring_regex(texts.take(from_numpy(rows)), f"(?i){DATE}", r"\1")
    dates = dates.dictionary_encode()
    places, distinct = values_of(dates.indices), dates.dictionary.to_pylist()
    forms = (*_PLAIN_FORMS, *_ORDERED_FORMS.get(date_format, ["%d.%m.%Y"]))
    found = np.array([_day(text, forms) for text in distinct])
    for place in np.flatnonzero(np.isnan(found)):
        text = distinct[place]
        # Without the option, only a whole year tells a date from a version or a code.
        fitting = [name for name, own in _ORDERED_FORMS.items() if np.isfinite(_day(text, own))]
        if fitting and (date_format in _ORDERED_FORMS or text[-4:].isdecimal()):
            raise BadCell(
                rows[np.argmax(places == place)],
                f"{title} has dates such as {text!r}. Say which part is the day, with "
                f"{' or '.join(f'--date-format {name}' for name in fitting)}.",
            )
    days[rows] = found[places]
    return days


@lru_cache(1 << 15)
def _day(text: str, forms: tuple[str, ...]) -> float:
    for form in forms:
        with suppress(ValueError):
            return (datetime.strptime(text, form) - datetime(1970, 1, 1)).days
    return np.nan


def days_of_numbers(numbers: NDArray[np.float64], *, are_times: bool) -> Days:
    """Read 20240331. With `are_times`, also 20240331235959, and Unix time in any usual unit."""
    days = np.full(len(numbers), np.nan)
    if are_times:
        most = np.fmax.reduce(numbers, initial=0)
        for unit in (1, 1e3, 1e6, 1e9):
            if most >= 5e8 * unit:
                fits = (numbers >= 5e8 * unit) & (numbers < 4.2e9 * unit)
                np.copyto(days, np.floor(numbers / (86_400 * unit)), where=fits)
        if most > 1e13:
            numbers = np.where(numbers > 1e13, np.floor(numbers / 1e6), numbers)
    rows = np.flatnonzero((numbers > 1900_00_00) & (numbers < 2100_00_00))
    rows = rows[(numbers[rows] % 1_00_00 < 13_00) & (numbers[rows] % 100 < 32)]
    distinct, places = np.unique(numbers[rows], return_inverse=True)
    days[rows] = np.array([_day(f"{number:.12g}", ("%Y%m%d",)) for number in distinct])[places]
    return days

"""How an option's value is read. A parser's `ValueError` says what to give instead."""

import csv
import math
import os
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from menagerie_scale.findings import DOUBTS

CONDITION = re.compile(
    r"""(?P<column>"[^"]+"|'[^']+'|[^<>=!]+?)\s*(?P<operator>[<>=!]=|[<>=])\s*(?P<value>[^<>=\s].*)"""
)
"""What --where takes."""
_DECIMAL = re.compile(r"((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,3})?) ?(%?)")
_ONE_IN = re.compile(r"1 ?(?:in|/|:) ?([1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)")


def positive_integer(value: Any) -> int:
    number = float(value)
    if not number.is_integer() or number < 1:
        raise ValueError("give a whole number, 1 or more")
    return int(number)


def finite_number(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError("give a finite number")
    return number


def byte_size(value: Any) -> int:
    from dask.utils import parse_bytes

    try:
        size: int = parse_bytes(value)
    except (ValueError, OverflowError):
        raise ValueError("give a size such as 512MiB or 6GiB") from None
    return size


def probability(value: Any) -> float:
    if not 0 < (number := float(value)) < 1:
        raise ValueError("give a number between 0 and 1, such as 0.05")
    return number


def proportion(value: Any) -> float:
    """Read a rate, such as 0.02, 2%, 1e-4 or 1 in 10,000."""
    text = str(value).strip().lower()
    # In decimal, so that 0.07% is the same float as 0.0007.
    if match := _ONE_IN.fullmatch(text):
        rate = 1 / Decimal(match[1].replace(",", ""))
    elif match := _DECIMAL.fullmatch(text):
        rate = Decimal(match[1].replace(",", ".")) / (100 if match[2] else 1)
    else:
        raise ValueError(f"{text!r} is no rate, such as 0.02, 2%, 1e-4 or 1 in 10,000")
    if float(rate) == 0:
        raise ValueError("no number of scores can show a rate of 0: give a small one")
    if rate >= 1:
        advice = f"; for a percentage, write {text}%" if rate < 100 and text[-1] != "%" else ""
        raise ValueError(f"a rate lies between 0 and 1{advice}")
    return float(rate)


def score_or_target(value: Any) -> float | str:
    if found := re.fullmatch(r"(?i)\s*f[ma]r\s*<?=(.*)", str(value)):
        return f"fmr={proportion(found[1])!r}"
    try:
        return finite_number(value)
    except ValueError:
        raise ValueError("give a finite number, or a target such as fmr=1e-3") from None


def target_fmr(threshold: str) -> float:
    """Return the FMR of a --threshold that is a target, and no score."""
    return float(threshold.removeprefix("fmr="))


def regular_expression(value: Any) -> str:
    try:
        return str(re.compile(value).pattern)
    except re.error as error:
        raise ValueError(f"it is not a regular expression ({error})") from None


def number_or_word(value: Any) -> float | str:
    try:
        return float(value)
    except ValueError:
        return str(value).strip()


def text_encoding(value: Any) -> str:
    try:
        "a".encode(value)
    except LookupError:
        raise ValueError("give a text encoding, such as utf-16, cp1252 or latin-1") from None
    return str(value)


def row_condition(value: Any) -> str:
    if not CONDITION.fullmatch(text := str(value).strip()):
        raise ValueError(
            "give a column, one of = == != < <= > >=, and a value, as in 'quality >= 40'"
        )
    if re.search(r"(?i)(\s(and|or)\s|[&|,;])[^'\"]*[<>=]", text):
        raise ValueError("give each condition by itself; a row must meet them all")
    return text


def score_condition(value: Any) -> str:
    if not (found := re.fullmatch(r"\s*([<>]=)(.+)", str(value))):
        raise ValueError("give >= or <= and a score, in quotes, such as '>=0.999'")
    return f"{found[1]}{finite_number(found[2])!r}"


def merged_ids(text: str) -> list[str]:
    """Split what --merge takes. An id that holds an equals sign is in double quotes."""
    return [cell.strip() for cell in next(csv.reader([text], delimiter="=", skipinitialspace=True))]


def ids_to_merge(value: Any) -> str:
    if not isinstance(value, str):
        value = "=".join(f'"{each}"' if "=" in str(each) else str(each) for each in value)
    if "\n" in value or len(set(ids := merged_ids(value))) < 2 or not all(ids):
        raise ValueError("give two different subject ids, as in A=B")
    return str(value)


def ids_to_exclude(value: Any) -> Any:
    if isinstance(value, str | os.PathLike | Mapping) or hasattr(value, "columns"):
        return value
    return tuple(str(each).strip() for each in value)


def kind_of_doubt(value: Any) -> str:
    if (kind := str(value).strip().lower().replace("-", "_")) not in DOUBTS:
        raise ValueError(f"give the kind that the audit named, one of {', '.join(DOUBTS)}")
    return kind


def unchanged(value: Any) -> Any:
    return value

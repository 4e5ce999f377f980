"""Which column plays which part: by the user's word, or by a usual name."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from itertools import product

from menagerie_scale.errors import InputError
from menagerie_scale.io.model import SIDES
from menagerie_scale.io.table import Column, Table, outer_columns
from menagerie_scale.options import ReadOptions, flag_name, option

REQUIRED = (*SIDES, "score")
"""The parts that the columns of every score table must play."""
_SHOWN_COLUMNS = 12
_SIDED_COLUMNS = 256
_TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average")


def _joined(*choices: str) -> frozenset[str]:
    """Every name made of one word from each choice. A dash stands for no word."""
    names = product(*(choice.split() for choice in choices))
    return frozenset("".join(words).replace("-", "") for words in names)


def _side(sides: str, words: str) -> frozenset[str]:
    return _joined(sides, words, "- id") | _joined(words, "- id", sides)


_PROBE = "probe query test"
_REFERENCE = (
    "reference ref bioref gallery enrol enroll enrolled enrolment enrollment model template"
)
_PROBE_SIDES = f"{_PROBE} verif 1 a"
_REFERENCE_SIDES = f"{_REFERENCE} 2 b"
_SUBJECT = "subject identity person user speaker client individual"
_SAMPLE = "sample template file filename path image utterance"

# For each part, its names from the surest to the least sure.
USUAL_NAMES: dict[str, list[frozenset[str]]] = {
    "probe": [
        _joined("probesubjectid"),
        _side(_PROBE, _SUBJECT) | _joined("realid"),
        _joined("probe query", "- id ids name") | _joined("probes queries"),
        _joined("test", "- id name"),
        _joined("search", _SUBJECT, "- id"),
    ],
    "reference": [
        _joined("referencesubjectid"),
        _side(_REFERENCE, _SUBJECT) | _joined("claimedid"),
        _joined(_REFERENCE + " references", "- id ids name")
        - _joined("model template", "- id name"),
        _joined("model template", "- id name"),
        _joined("candidate", "- " + _SUBJECT, "- id"),
    ],
    "score": [
        _joined("score"),
        _joined("similarity distance dissimilarity", "- score"),
        _joined("match matching comparison raw", "score") | _joined("scores sim dist llr"),
    ],
    "probe_sample": [
        _side(_PROBE, "sample"),
        _side(_PROBE, "template"),
        _side(_PROBE, _SAMPLE),
        _joined("probekey searchid"),
    ],
    "reference_sample": [
        _side(_REFERENCE, "sample"),
        _side(_REFERENCE, "template"),
        _side(_REFERENCE, _SAMPLE),
    ],
    # These two are columns of NIST's 1:N driver.
    "assigned": [_joined("isassigned")],
    "return_code": [_joined("searchretcode")],
    "attack": [_joined("probeattacktype")],
    "subject": [
        _joined(_SUBJECT + " subjects identities", "- id ids"),
        _joined("label labels class"),
        _joined("id ids name names y"),
    ],
    "sample": [_joined("sample samples", "- id ids"), _joined(_SAMPLE, "- s id")],
    # The next three are for a key or a table of samples.
    "owner": [_joined(_SUBJECT + " spk spkr", "- id"), _joined("label class")],
    "listed_sample": [_joined("sample", "- id"), _joined(_SAMPLE + " utt segment wav", "- id")],
    "label": [_joined("label labels targettype key asvlabel truth groundtruth issame")],
    "vector": [_joined("embedding vector feature code iriscode", "- s") | _joined("x")],
    "mask": [_joined("mask masks")],
}
_POLARITY_WORDS = {
    "similarity": {"similarity", "similarities", "sim", "simscore", "llr", "confidence"},
    "distance": {"distance", "distances", "dist", "dissimilarity"},
}
_REVERSING_WORDS = {"neg", "negative", "negated", "inv", "inverse", "inverted", "minus"}


def simplified(name: str) -> str:
    """A name without its letter case, blanks and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def polarity_named_by(name: str) -> str:
    """The polarity that a score column's name suggests, or "auto"."""
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    suggested = [polarity for polarity, usual in _POLARITY_WORDS.items() if words & usual]
    return suggested[0] if len(suggested) == 1 and not words & _REVERSING_WORDS else "auto"


def names_subjects(name: str) -> bool:
    """Whether a side's column says that it holds subjects, as probe_subject does and probe not."""
    return any(simplified(name) in tier for side in SIDES for tier in USUAL_NAMES[side][:2])


def has_usual_name(name: str, part: str) -> bool:
    return any(simplified(name) in tier for tier in USUAL_NAMES[part])


@dataclass(frozen=True)
class SideOptions(ReadOptions):
    """For a table that holds no scores, and so is known only by the columns that are asked for."""

    wanted: tuple[str, ...] = option((), "")

    def are_named_in(self, cells: Sequence[str]) -> bool:
        names = {n for n in self.wanted if not (n.isdecimal() and int(n) <= len(cells))}
        return bool(names) and set(map(simplified, names)) <= set(map(simplified, cells))


@dataclass(frozen=True)
class ListOptions(SideOptions):
    """For a key or a table of samples, which may hold only text and yet have no header."""

    def are_named_in(self, cells: Sequence[str]) -> bool:
        return sum(map(self.is_name, cells)) >= 2

    def is_name(self, cell: str) -> bool:
        parts = ("owner", "listed_sample", "label", "probe", "reference", "probe_sample")
        is_wanted = not cell.isdecimal() and simplified(cell) in map(simplified, self.wanted)
        return is_wanted or any(has_usual_name(cell, part) for part in parts)


@dataclass(frozen=True)
class FurtherOptions(ReadOptions):
    """For a command that wants some further columns in `Batch.extra`, if the scores have them."""

    further: tuple[str, ...] = option((), "")


@dataclass(frozen=True)
class CandidateOptions(FurtherOptions):
    """For searches, in which a row with neither a reference nor a score holds no candidate."""


def refuse_total(name: str, side: str, label: object, *, is_total: bool = False) -> None:
    """The last row or column of a spreadsheet may sum up the others, and pass for a subject."""
    if is_total or simplified(str(label)) in _TOTALS:
        raise InputError(
            f"{name}: the last {side} is called {str(label)!r}, so it seems to sum up the others. "
            "Remove it or, if it is a subject, rename it."
        )


def is_header_of_scores(cells: Sequence[str], options: ReadOptions, least: int = 2) -> bool:
    """Whether a row names enough of the three columns that a score table needs."""
    names = {simplified(cells[at]) for at in outer_columns(len(cells))}
    named = 0
    for part in REQUIRED:
        given = simplified(getattr(options, part) or "0")
        usual = any(names & tier for tier in USUAL_NAMES[part])
        if usual or (not given.isdecimal() and given in names):
            named += 1
    return named >= least


@lru_cache(maxsize=4)  # The files of a folder share their names, of which there may be a million.
def _positions(names: tuple[str, ...]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position in outer_columns(len(names)):
        positions.setdefault(simplified(names[position]), []).append(position)
    return positions


def _called(table: Table, names: frozenset[str]) -> list[Column]:
    positions = _positions(tuple(table.names)) if table.has_header else {}
    return [*sorted(at for name in positions.keys() & names for at in positions[name])]


def _keys_called(table: Table, names: frozenset[str]) -> list[Column]:
    return [key for key in table.keys if simplified(key) in names]


def usual_columns(table: Table, part: str, taken: Collection[Column | None] = ()) -> list[Column]:
    """The columns that have the surest name for a part. A stored one beats a folder's key."""
    for search, names in product((_called, _keys_called), USUAL_NAMES[part]):
        if found := [column for column in search(table, names) if column not in taken]:
            return found
    return []


def has_column(table: Table, given: str) -> bool:
    """Whether `named_column` would find something."""
    if given.isdecimal() and 1 <= int(given) <= len(table.names):
        return True
    name = frozenset([simplified(given)])
    return bool(_called(table, name) or _keys_called(table, name))


def named_column(table: Table, keyword: str, given: str) -> Column:
    """The column that an option names. A number is a position, even if it is also a name."""
    if given.isdecimal() and 1 <= int(given) <= len(table.names):
        return int(given) - 1
    name = frozenset([simplified(given)])
    found = _called(table, name) or _keys_called(table, name)
    found = [column for column in found if table.title(column) == given] or found
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{table.name}: {len(found)} columns are called {given!r}. Give {flag_name(keyword)} "
            f"the number of one. {describe_table(table)}"
        )
    close = get_close_matches(given, table.names[:1000], 1) if table.has_header else []
    remedy = f"Did you mean {close[0]!r}?" if close else "Give a name, or a number from 1."
    raise InputError(
        f"{table.name}: there is no column {given!r} for {flag_name(keyword)}. {remedy} "
        f"{describe_table(table)}"
    )


def _sided_names(name: str) -> list[frozenset[str]]:
    """The simplified names of a column that the probe has, and of the reference's like it."""
    word = simplified(name)
    return [
        _joined(sides, word) | _joined(word, sides) if word else frozenset()
        for sides in (_PROBE_SIDES, _REFERENCE_SIDES)
    ]


def instance_columns(table: Table, given: str) -> tuple[Column, Column]:
    """The probe's and the reference's column for --instance, which may be one and the same."""
    if not given.isdecimal():
        found = [
            _called(table, names) or _keys_called(table, names) for names in _sided_names(given)
        ]
        probe, reference = (only_column(table, columns, "instance") for columns in found)
        if probe is not None and reference is not None:
            return probe, reference
    names = given.split(",", 1) if given not in table.names else [given]
    columns = [named_column(table, "instance", name.strip()) for name in names]
    if len(columns) == 1 and (stem := _stem_of_pair(table, table.title(columns[0]))):
        return instance_columns(table, stem)
    return columns[0], columns[-1]


def further_columns(names: Collection[str], given: str) -> tuple[str, ...]:
    """Return the one of `names` that --by means, or the probe's and the reference's, or none.

    "device" finds probe_device and reference_device. "a,b" names any two.
    """

    def first(wanted: Collection[str]) -> list[str]:
        return [name for name in names if simplified(name) in wanted][:1]

    if given in names:
        return (given,)
    if own := first([simplified(given)]):
        return tuple(own)
    two = [[simplified(name)] for name in given.split(",")]
    pair = [
        name for side in (two if len(two) == 2 else _sided_names(given)) for name in first(side)
    ]
    return tuple(pair) if len(pair) == 2 else ()


def _stem_of_pair(table: Table, name: str) -> str | None:
    """Return "finger" for probe_finger, if there is a reference_finger too."""
    titles = [*table.names[:_SIDED_COLUMNS], *table.keys]
    stems = (common_stem(*pair) for other in titles for pair in [(name, other), (other, name)])
    return next(filter(None, stems), None)


def common_stem(probe: str, reference: str) -> str | None:
    """Return "finger" for probe_finger and reference_finger, and None for unrelated names."""
    one, other = simplified(probe), simplified(reference)
    for side in _PROBE_SIDES.split():
        for stem in (one.removeprefix(side), one.removesuffix(side)):
            if stem != one and not stem.isdecimal() and other in _sided_names(stem)[1]:
                return stem
    return None


def only_column(table: Table, found: Sequence[Column], keyword: str) -> Column | None:
    if len(found) > 1:
        choices = " or ".join(
            f"{flag_name(keyword)} {column + 1 if isinstance(column, int) else repr(column)} "
            f"({table.title(column)})"
            for column in found[:_SHOWN_COLUMNS]
        )
        what = keyword.replace("_", " ")
        raise InputError(f"{table.name}: several columns could be the {what}. Choose {choices}.")
    return found[0] if found else None


def listed(values: Sequence[str]) -> str:
    more = f", and {len(values) - _SHOWN_COLUMNS} more" if len(values) > _SHOWN_COLUMNS else ""
    return ", ".join(repr(value[:60]) for value in values[:_SHOWN_COLUMNS]) + more


def describe_table(table: Table) -> str:
    """Say what a table holds, for a message."""
    if not table.has_header:
        return f"It has no header, and its first row is {listed(table.first_row)}."
    row = f" Its first row is {listed(table.first_row)}." if table.first_row else ""
    return f"Its columns are {listed([*table.names, *table.keys])}.{row}"

"""Tables with one comparison a row: the checks that turn their chunks into batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import decoded, flags_of, from_numpy, values_of
from menagerie_scale.io.bundles import slices_of
from menagerie_scale.io.ids import ByDictionary, as_text, id_cleaner, subjects_in
from menagerie_scale.io.model import Batch, Source
from menagerie_scale.io.numbers import FloatType, Marker, float_type, floats_of
from menagerie_scale.io.table import BadCell, Chunk, Column, Table, converted, spanning
from menagerie_scale.options import ReadOptions

SIDES = ("probe", "reference")
SAMPLES = ("probe_sample", "reference_sample")

SubjectLookup: TypeAlias = Callable[[pa.Array], pa.Array]
"""Maps clean sample ids to their subjects."""


@dataclass(frozen=True)
class _Rules:
    titles: Mapping[str, str]
    """What messages call a chunk's fields, in order, by the part that each plays."""
    score_type: FloatType
    missing: Marker
    marks_attacks: bool
    subjects: Mapping[str, SubjectLookup]
    """A lookup for each side whose column names samples."""


def _batches(rules: _Rules, chunks: Iterator[Chunk]) -> Iterator[Batch]:
    return converted(_Checker(rules).batch, chunks)


class _Checker:
    """Turns the chunks of one task into batches, and remembers the dictionaries it has checked."""

    def __init__(self, rules: _Rules) -> None:
        self.rules = rules
        self._cleaners = {part: id_cleaner(title) for part, title in rules.titles.items()}
        self._subjects = {side: ByDictionary(find) for side, find in rules.subjects.items()}

    def batch(self, chunk: Chunk) -> Batch:
        fields = dict(zip(self.rules.titles, chunk.fields, strict=True))
        scores = floats_of(chunk.numbers[0], self.rules.score_type, self.rules.missing)
        marks = self._attack_marks(fields)
        claims = None
        if "label" in fields:
            kinds = read_labels(fields.pop("label"), self.rules.titles["label"])
            claims = kinds == GENUINE
            marks.append(kinds == ATTACK)
        if not any(mark.any() for mark in marks):
            return Batch(scores, labelled_genuine=claims, **self._ids(fields))
        # Attacks go first, since their ids need not be ids at all.
        kept = np.flatnonzero(~np.logical_or.reduce(marks))
        try:
            ids = self._ids({part: ids.take(from_numpy(kept)) for part, ids in fields.items()})
        except BadCell as bad:
            raise BadCell(kept[bad.row], bad.problem) from None
        claims = None if claims is None else claims[kept]
        return Batch(scores[kept], labelled_genuine=claims, attacks=len(scores) - len(kept), **ids)

    def _attack_marks(self, fields: dict[str, pa.Array]) -> list[NDArray[np.bool_]]:
        marks = []
        if "attack" in fields:
            kinds = classify(fields.pop("attack"), "the attack type", names_an_attack)
            marks.append(kinds != 0)
        if self.rules.marks_attacks:
            probes = as_text(decoded(fields["probe"]), self.rules.titles["probe"])
            if pc.starts_with(probes, "attack").true_count:
                marks.append(flags_of(pc.match_substring_regex(probes, "^attack(/|$)")))
        return marks

    def _ids(self, fields: dict[str, pa.Array]) -> dict[str, Any]:
        ids = {part: self._cleaners[part](array) for part, array in fields.items()}
        for side, find in self._subjects.items():
            ids.setdefault(f"{side}_sample", ids[side])
            ids[side] = find(ids[side].dictionary_encode())
        return ids


def uniform_runs(tables: Sequence[Table]) -> list[list[Table]]:
    """Group the neighbouring tables that have the same origin, container and column types."""
    runs = groupby(tables, lambda table: (table.origin, table.kind, table.types))
    return [list(run) for _, run in runs]


def comparisons(
    tables: Sequence[Table],
    columns: Mapping[str, Column],
    options: ReadOptions,
    *,
    layout: str = "",
    marks_attacks: bool = False,
    subjects: Mapping[str, SubjectLookup] | None = None,
) -> Source:
    """Plan to read tables that have the same names and types, given the column for each part.

    With `marks_attacks`, the probe subject "attack" or "attack/..." is a presentation attack.
    """
    table, pattern = tables[0], options.subject_pattern
    subjects = subjects or {}
    fields = dict(columns)
    score = fields.pop("score")
    if isinstance(score, str):
        raise InputError(f"{table.name}: the score is a folder's key. Store it as a column.")
    titles = {part: table.describe_column(column) for part, column in fields.items()}
    if pattern is not None:
        subjects = {s: partial(subjects_in, pattern=pattern, title=titles[s]) for s in SIDES}
    id_types = {part: table.id_type(fields[part]) for part in (*SIDES, *SAMPLES) if part in fields}
    for side in subjects:
        id_types.setdefault(f"{side}_sample", id_types[side])
        id_types[side] = pa.string()
    score_type = float_type(tables, [score])
    rules = _Rules(titles, score_type, options.missing_score, marks_attacks, subjects)
    parts = ", ".join(f"{part.replace('_', ' ')} = {table.title(c)}" for part, c in columns.items())
    id_ranges = (
        one.integer_range(column) if isinstance(column, int) else None
        for one in tables
        for column in (fields["probe"], fields["reference"])
    )
    slices = slices_of(tables, list(fields.values()), [score])
    return Source(
        [part.through(partial(_batches, rules)) for part in slices],
        score_type,
        f"{table.kind}{layout}: {parts}" + (f", subjects by '{pattern}'" if pattern else ""),
        has_probe_samples="probe_sample" in id_types,
        has_reference_samples="reference_sample" in id_types,
        id_types=id_types,
        id_bounds=None if subjects else spanning(id_ranges),
    )


IMPOSTOR, GENUINE, ATTACK, UNKNOWN = range(4)

_WORDS = {
    GENUINE: "1 1.0 1,0 +1 true t yes y genuine gen g target tgt match mate mated same client "
    "positive pos authentic",
    IMPOSTOR: "0 0.0 0,0 -1 -1.0 false f no n impostor imposter imp i nontarget nonmatch nomatch "
    "mismatch nonmate nonmated different diff negative neg",
    ATTACK: "attack spoof",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_JOINERS = str.maketrans("", "", "-_ ")


def label_meaning(word: str) -> int:
    word = word.lower()
    return _MEANINGS.get(word[:1] + word[1:].translate(_JOINERS), UNKNOWN)


def classify(array: pa.Array, title: str, meaning: Callable[[str], int]) -> NDArray[np.int8]:
    """Judge each distinct value once. A null is judged as empty text."""
    if not pa.types.is_dictionary(array.type) or array.null_count:
        array = decoded(array)
        if pa.types.is_nested(array.type):
            array = as_text(array, title)
        array = array.dictionary_encode(null_encoding="encode")
    words = as_text(array.dictionary, title).to_pylist()
    meanings = np.array([meaning(word or "") for word in words], np.int8)
    return meanings.take(values_of(array.indices))


def read_labels(array: pa.Array, title: str) -> NDArray[np.int8]:
    labels = classify(array, title, label_meaning)
    if labels.max(initial=0) == UNKNOWN:
        row = int(labels.argmax())
        raise BadCell(
            row,
            f"the label {array[row].as_py()!r} in {title} is neither genuine nor impostor. Use "
            "those words, 1 and 0, true and false, or target and nontarget; or leave out --label.",
        )
    return labels


def names_an_attack(attack_type: str) -> bool:
    """Bob's CSV leaves the attack type of an honest probe empty."""
    return attack_type.lower() not in ("", "none", "nan", "na", "null")

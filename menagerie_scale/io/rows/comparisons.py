"""Tables with one comparison a row: the checks that turn their chunks into batches."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import decoded, flags_of, from_numpy, from_strings, values_of
from menagerie_scale.io.cells.ids import (
    ByDictionary,
    Speller,
    as_text,
    clean_ids,
    id_cleaner,
    subjects_in,
)
from menagerie_scale.io.cells.numbers import FloatType, Marker, float_type, floats_of
from menagerie_scale.io.cells.spelling import NULL_IDS
from menagerie_scale.io.columns import (
    CandidateOptions,
    FurtherOptions,
    further_columns,
    instance_columns,
    polarity_named_by,
)
from menagerie_scale.io.model import (
    NOBODY,
    SAMPLES,
    SIDES,
    Batch,
    Partition,
    Samples,
    ScoreTable,
    Source,
)
from menagerie_scale.io.partitions import sampled_slices, slices_of
from menagerie_scale.io.rows.channels import with_channel
from menagerie_scale.io.rows.where import Condition
from menagerie_scale.io.table import (
    BadCell,
    Chunk,
    Column,
    Table,
    converted,
    outer_columns,
    spanning,
)
from menagerie_scale.options import ReadOptions

_INSTANCES = ("probe_instance", "reference_instance")
_NO_IDS = ["", *NULL_IDS]

_Arrays: TypeAlias = dict[str, Any]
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
    score: int
    where: Sequence[Condition]
    """Their columns follow those of `titles`, except the score's, which is read anyway."""
    loose_ids: bool
    samples: Samples | None
    are_listed: bool
    """Whether the subjects come from `samples`. If not, the two must agree."""
    may_lack_candidates: bool
    extra: Sequence[str] = ()
    """The names of the last fields, which are handed on unchecked."""


def _batches(rules: _Rules, chunks: Iterator[Chunk]) -> Iterator[Batch]:
    return converted(_Checker(rules).batch, chunks)


class _Checker:
    """Turns the chunks of one task into batches, and remembers the dictionaries it has checked."""

    def __init__(self, rules: _Rules) -> None:
        self.rules = rules
        self._cleaners = {part: id_cleaner(title) for part, title in rules.titles.items()}
        self._subjects = {side: ByDictionary(find) for side, find in rules.subjects.items()}
        self._speller = Speller(loose=rules.loose_ids)

    def batch(self, chunk: Chunk) -> Batch:
        rules, cells = self.rules, iter(chunk.fields)
        fields = dict(zip(rules.titles, cells, strict=False))
        tested = [chunk.numbers[0] if c.column == rules.score else next(cells) for c in rules.where]
        extra = dict(zip(rules.extra, map(_without_views, cells), strict=True))
        if not rules.where:
            return self._checked(chunk.numbers[0], fields, extra)
        # Rows go before they are checked, since another matcher's need not be sound.
        holding = [each.holds(column) for each, column in zip(rules.where, tested, strict=True)]
        kept = np.flatnonzero(np.logical_and.reduce(holding))
        with _among(kept):
            numbers = _taken(chunk.numbers[0], kept)
            return self._checked(numbers, _all_taken(fields, kept), _all_taken(extra, kept))

    def _checked(self, numbers: pa.Array, fields: _Arrays, extra: _Arrays) -> Batch:
        scores = floats_of(numbers, self.rules.score_type, self.rules.missing)
        is_blank = _without_candidate(fields)
        if self.rules.may_lack_candidates:
            is_blank |= _are_empty(fields["reference"], among=np.isnan(scores))
        marks = self._attack_marks(fields)
        claims = None
        if "label" in fields:
            kinds = read_labels(fields.pop("label"), self.rules.titles["label"])
            if "second_label" in fields:
                _require_same_labels(kinds, fields.pop("second_label"))
            claims = kinds == GENUINE
            marks.append(kinds == ATTACK)
        attacks = 0
        if any(mark.any() for mark in marks):
            # Attacks go first, since their ids need not be ids at all.
            kept = np.flatnonzero(~np.logical_or.reduce(marks))
            with _among(kept):
                ids = self._ids(_all_taken(fields, kept))
            attacks = len(scores) - len(kept)
            scores, extra = scores[kept], _all_taken(extra, kept)
            claims = None if claims is None else claims[kept]
        elif is_blank.any():
            # The probe's id stands in for the missing one, which would not pass the checks.
            probes = as_text(decoded(fields["probe"]), self.rules.titles["probe"])
            for part in fields.keys() & {"reference", "reference_sample"}:
                fields[part] = _replaced(fields[part], is_blank, probes)
            ids = self._ids(fields)
            ids["reference"] = _replaced(ids["reference"], is_blank, from_strings([NOBODY])[0])
            scores = np.where(is_blank, np.nan, scores)
        else:
            ids = self._ids(fields)
        other_instances = 0
        if _INSTANCES[0] in ids:
            kept = np.flatnonzero(~make_instances_subjects(ids))
            other_instances = len(scores) - len(kept)
            scores, ids, extra = scores[kept], _all_taken(ids, kept), _all_taken(extra, kept)
            claims = None if claims is None else claims[kept]
        return Batch(
            scores,
            labelled_genuine=claims,
            attacks=attacks,
            other_instances=other_instances,
            extra=extra,
            has_float_ids=self._speller.has_seen_floats,
            **ids,
        )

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
        if "channel" in ids:
            segment = "probe_sample" if "probe_sample" in ids else "probe"
            ids[segment] = with_channel(ids[segment], ids.pop("channel"))
        for side, find in self._subjects.items():
            ids.setdefault(f"{side}_sample", ids[side])
            ids[side] = find(ids[side].dictionary_encode())
        samples, are_listed = self.rules.samples, self.rules.are_listed
        for side, sample in zip(SIDES, SAMPLES, strict=True):
            if samples and are_listed:
                ids[sample] = ids[side]
                ids[side] = samples.subjects_of(ids[side], self.rules.titles[side])
        ids = {part: self._speller(part, array) for part, array in ids.items()}
        for side, sample in zip(SIDES, SAMPLES, strict=True):
            if samples and not are_listed and sample in ids:
                samples.require_agreement(ids[sample], ids[side])
        return ids


def _without_candidate(fields: _Arrays) -> NDArray[np.bool_]:
    """Flag the rows that only fill up a candidate list, and those of a search that failed."""
    is_blank = np.zeros(len(fields["probe"]), np.bool_)
    if "assigned" in fields:
        is_blank |= classify(fields.pop("assigned"), "isAssigned", label_meaning) != GENUINE
    if "return_code" in fields:
        is_blank |= classify(fields.pop("return_code"), "the return code", _is_failure) != 0
    return is_blank


def _are_empty(ids: pa.Array, among: NDArray[np.bool_]) -> NDArray[np.bool_]:
    is_empty, rows = among.copy(), np.flatnonzero(among)
    if len(rows):
        words = as_text(decoded(_taken(ids, rows)), "the reference")
        is_empty[rows] = flags_of(pc.or_(words.is_null(), pc.is_in(words, from_strings(_NO_IDS))))
    return is_empty


def _is_failure(code: str) -> bool:
    return code.lower() not in ("0", "success")


def _replaced(ids: pa.Array, where: NDArray[np.bool_], others: Any) -> pa.Array:
    ids, mask = decoded(ids), from_numpy(where)
    if pa.types.is_floating(ids.type):  # pandas keeps integers beside a gap as floats.
        ids = clean_ids(pc.if_else(mask, 0.0, ids), "the reference")
    return pc.if_else(mask, others, as_text(ids, "the reference"))


@contextmanager
def _among(kept: NDArray[np.intp]) -> Iterator[None]:
    """Give a `BadCell` among the kept rows its place among all."""
    try:
        yield
    except BadCell as bad:
        raise BadCell(kept[bad.row] if len(kept) else 0, bad.problem) from None


def _taken(array: pa.Array, rows: NDArray[np.intp]) -> pa.Array:
    if len(rows) == len(array):
        return array
    return _without_views(array).take(from_numpy(rows))


def _without_views(array: pa.Array) -> pa.Array:
    """Arrow cannot take rows from string views."""
    return array.cast(pa.large_string()) if pa.types.is_string_view(array.type) else array


def _all_taken(arrays: _Arrays, rows: NDArray[np.intp]) -> _Arrays:
    return {name: _taken(array, rows) for name, array in arrays.items()}


def instance_name(cell: str) -> str:
    """Spell the two sides in one way, since a probe's column may differ from a reference's."""
    return {"l": "L", "left": "L", "r": "R", "right": "R"}.get(cell.lower(), cell)


def _instance_names(cells: pa.Array) -> pa.Array:
    coded = decoded(cells).cast(pa.string()).dictionary_encode()
    return from_strings([*map(instance_name, coded.dictionary.to_pylist())]).take(coded.indices)


def make_instances_subjects(ids: _Arrays) -> NDArray[np.bool_]:
    """Join each instance to its person's id, and mark the rows across two of one person's."""
    people = [decoded(ids[side]).cast(pa.string()) for side in SIDES]
    instances = [_instance_names(ids.pop(part)) for part in _INSTANCES]
    for side, person, instance in zip(SIDES, people, instances, strict=True):
        ids[side] = pc.binary_join_element_wise(person, instance, from_strings([":"])[0])
    return flags_of(pc.and_(pc.equal(*people), pc.not_equal(*instances)))


def _with_extra(
    table: Table,
    fields: Sequence[Column],
    rules: _Rules,
    extras: Mapping[str, Column],
    extra: Sequence[str],
    rows: int | None,
) -> list[Partition]:
    """The `plan` of a `ScoreTable`."""
    fields = [*fields, *(extras[name] for name in extra)]
    if rows is None:
        slices = table.slices(fields, [rules.score])
    else:
        slices = sampled_slices(table, fields, [rules.score], rows)
    read = partial(_batches, replace(rules, extra=tuple(extra)))
    return [replace(part.through(read), name=table.name) for part in slices]


def _extras(table: Table, used: Collection[Column]) -> dict[str, Column]:
    """The other columns, by the names that find them in an option, or else by their numbers."""
    extras: dict[str, Column] = {key: key for key in table.keys if key not in table.names}
    names = Counter(table.names)
    for at in outer_columns(len(table.names)):
        name = table.names[at]
        is_usable = table.has_header and name and names[name] == 1 and not name.isdecimal()
        extras[name if is_usable else str(at + 1)] = at
    return {name: column for name, column in extras.items() if column not in used}


def column_names(table: Table) -> dict[Column, str]:
    return {column: name for name, column in _extras(table, ()).items()}


def uniform_runs(tables: Sequence[Table]) -> list[list[Table]]:
    """Group the neighbouring tables that have the same origin, container and column types."""
    runs = groupby(tables, lambda table: (table.origin, table.kind, table.types))
    return [list(run) for _, run in runs]


def names_samples_apart(columns: Mapping[str, Column]) -> bool:
    """Whether a side has a column for its sample, so that its own column must hold subjects."""
    return any(columns.get(f"{side}_sample", columns[side]) != columns[side] for side in SIDES)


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
    are_listed = options.lists_subjects and not names_samples_apart(columns)
    if options.instance is not None:
        instances = instance_columns(table, options.instance)
        columns = {**columns, **dict(zip(_INSTANCES, instances, strict=True))}
    where = [Condition.of(text, table, options.date_format) for text in options.where]
    fields = dict(columns)
    score = fields.pop("score")
    if isinstance(score, str):
        raise InputError(f"{table.name}: the score is a folder's key. Store it as a column.")
    titles = {part: table.describe_column(column) for part, column in fields.items()}
    if pattern is not None:
        subjects = {s: partial(subjects_in, pattern=pattern, title=titles[s]) for s in SIDES}
    id_types = {part: table.id_type(fields[part]) for part in (*SIDES, *SAMPLES) if part in fields}
    for side in SIDES if are_listed else subjects:
        id_types.setdefault(f"{side}_sample", id_types[side])
        id_types[side] = pa.string()
    if "channel" in fields:
        id_types["probe_sample" if "probe_sample" in id_types else "probe"] = pa.string()
    if options.instance is not None:
        id_types |= dict.fromkeys(SIDES, pa.string())
    if "assigned" in fields or "return_code" in fields:
        id_types |= dict.fromkeys(id_types.keys() & {"reference", "reference_sample"}, pa.string())
    score_type = float_type(tables, [score])
    rules = _Rules(
        titles,
        score_type,
        options.missing_score,
        marks_attacks,
        subjects,
        score,
        where,
        options.loose_ids,
        options.samples,
        are_listed,
        may_lack_candidates=isinstance(options, CandidateOptions),
    )
    parts = ", ".join(f"{part.replace('_', ' ')} = {table.title(c)}" for part, c in columns.items())
    id_ranges = (
        one.integer_range(column) if isinstance(column, int) else None
        for one in tables
        for column in (fields["probe"], fields["reference"])
    )
    are_renamed = subjects or are_listed or options.instance or "channel" in fields
    read = [*fields.values(), *(each.column for each in where if each.column != score)]
    extras, others = _extras(table, columns.values()), _extras(table, [score])
    wanted = options.further if isinstance(options, FurtherOptions) else ()
    further = {given: names for given in wanted if (names := further_columns(others, given))}
    carried = {name: others[name] for names in further.values() for name in names}
    slices = slices_of(tables, [*read, *carried.values()], [score])
    option_names = column_names(table)
    subject_columns = [option_names.get(fields[side], side) for side in SIDES]
    extra_types = {
        n: pa.string() if isinstance(c, str) else table.types[c] for n, c in extras.items()
    }
    score_tables = [
        ScoreTable(
            one.is_computed,
            (one.origin, one.kind, one.names, one.types),
            subject_columns,
            extra_types,
            # The scores are read too, since hive keys alone would not say how many rows there are.
            partial(one.slices, [each.column for each in where], [score]),
            partial(_with_extra, one, read, rules, extras),
        )
        for one in tables
    ]
    description = f"{table.kind}{layout}: {parts}"
    if pattern:
        description += f", subjects by '{pattern}'"
    if are_listed:
        description += f", subjects from {options.samples.name}"
    if where:
        description += f", where {' and '.join(options.where)}"
    return Source(
        [part.through(partial(_batches, replace(rules, extra=tuple(carried)))) for part in slices],
        score_type,
        description,
        has_probe_samples="probe_sample" in id_types,
        has_reference_samples="reference_sample" in id_types,
        id_types=id_types,
        id_bounds=None if are_renamed else spanning(id_ranges),
        conditions=options.where,
        further_columns=further,
        tables=score_tables,
        named_polarity=polarity_named_by(table.title(score)),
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


def _require_same_labels(labels: NDArray[np.int8], cells: pa.Array) -> None:
    """`labels` are a key's, and `cells` those that came with the scores."""
    others = classify(cells, "the label", label_meaning)
    differs = (others != labels) & (others != UNKNOWN)
    if differs.any():
        row = int(differs.argmax())
        meaning = ("impostor", "genuine", "an attack")[labels[row]]
        raise BadCell(
            row,
            f"this trial is {meaning}, but the scores' own label for it is "
            f"{cells[row].as_py()!r}. Check that the key belongs to these scores, in their order "
            "if they have no ids. To go by the key, give --accept label_conflicts.",
        )


def names_an_attack(attack_type: str) -> bool:
    """Bob's CSV leaves the attack type of an honest probe empty."""
    return attack_type.lower() not in ("", "none", "nan", "na", "null")

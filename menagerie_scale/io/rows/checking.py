"""The checks that turn a table's chunks into batches of comparisons."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.io.arrow import decoded, flags_of, from_numpy, from_strings
from menagerie_scale.io.cells.ids import ByDictionary, Speller, as_text, clean_ids, id_cleaner
from menagerie_scale.io.cells.numbers import FloatType, floats_of
from menagerie_scale.io.cells.spelling import NULL_IDS
from menagerie_scale.io.columns import CandidateOptions
from menagerie_scale.io.model import NOBODY, SAMPLES, SIDES, Batch
from menagerie_scale.io.rows.compound_ids import with_channel, with_instances
from menagerie_scale.io.rows.labels import (
    ATTACK,
    GENUINE,
    classify,
    label_meaning,
    names_an_attack,
    read_labels,
    require_same_labels,
)
from menagerie_scale.io.rows.where import Condition
from menagerie_scale.io.table import BadCell, Chunk, converted
from menagerie_scale.options import ReadOptions

INSTANCES = ("probe_instance", "reference_instance")
_NO_IDS = ["", *NULL_IDS]

_Arrays: TypeAlias = dict[str, Any]
SubjectLookup: TypeAlias = Callable[[pa.Array], pa.Array]
"""Maps clean sample ids to their subjects."""


@dataclass(frozen=True)
class Rules:
    options: ReadOptions
    titles: Mapping[str, str]
    """What messages call a chunk's fields, in order, by the part that each plays."""
    score_type: FloatType
    marks_attacks: bool
    subjects: Mapping[str, SubjectLookup]
    """A lookup for each side whose column names samples."""
    score: int
    where: Sequence[Condition]
    """Their columns follow those of `titles`, except the score's, which is read anyway."""
    are_listed: bool
    """Whether the subjects come from --samples. If not, the two must agree."""
    extra: Sequence[str] = ()
    """The names of the last fields, which are handed on unchecked."""


def checked_batches(rules: Rules, chunks: Iterator[Chunk]) -> Iterator[Batch]:
    return converted(_Checker(rules).batch, chunks)


class _Checker:
    """Turns the chunks of one task into batches, and remembers the dictionaries it has checked."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._cleaners = {part: id_cleaner(title) for part, title in rules.titles.items()}
        self._subjects = {side: ByDictionary(find) for side, find in rules.subjects.items()}
        self._speller = Speller(loose=rules.options.loose_ids)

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
        scores = floats_of(numbers, self.rules.score_type, self.rules.options.missing_score)
        is_blank = _without_candidate(fields)
        if isinstance(self.rules.options, CandidateOptions):
            is_blank |= _are_empty(fields["reference"], among=np.isnan(scores))
        marks = self._attack_marks(fields)
        claims = None
        if "label" in fields:
            kinds = read_labels(fields.pop("label"), self.rules.titles["label"])
            if "second_label" in fields:
                require_same_labels(kinds, fields.pop("second_label"))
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
                fields[part] = _filled_in(fields[part], is_blank, probes)
            ids = self._ids(fields)
            ids["reference"] = _filled_in(ids["reference"], is_blank, from_strings([NOBODY])[0])
            scores = np.where(is_blank, np.nan, scores)
        else:
            ids = self._ids(fields)
        instances = [ids.pop(part) for part in INSTANCES if part in ids]
        batch = Batch(
            scores,
            labelled_genuine=claims,
            attacks=attacks,
            extra=extra,
            has_float_ids=self._speller.has_seen_floats,
            **ids,
        )
        return with_instances(batch, *instances) if instances else batch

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
        samples, are_listed = self.rules.options.samples, self.rules.are_listed
        if are_listed:
            for side, sample in zip(SIDES, SAMPLES, strict=True):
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


def _filled_in(ids: pa.Array, where: NDArray[np.bool_], others: Any) -> pa.Array:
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

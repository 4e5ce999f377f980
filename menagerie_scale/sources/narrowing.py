"""--self-scores, --exclude and --merge: a source with fewer rows, or with several ids as one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.engine.groupby import Aggregation, groupby
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.io.arrow import (
    as_strings,
    decoded,
    flags_of,
    from_numpy,
    from_strings,
    places_in,
    values_of,
)
from menagerie_scale.io.cells.ids import first_linked
from menagerie_scale.io.cells.spelling import as_subjects
from menagerie_scale.io.model import SAMPLES, SIDES, Batch, Source
from menagerie_scale.io.partitions import evenly
from menagerie_scale.io.rows.compound_ids import compound
from menagerie_scale.io.side_files.exclusions import Exclusion, read_exclusions
from menagerie_scale.kernels.jit import Array
from menagerie_scale.option_values import merged_ids
from menagerie_scale.options import ReadOptions
from menagerie_scale.text import plural

_SIDES = dict(zip(SIDES, SAMPLES, strict=True))
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")


def narrowed(job: Job, source: Source, reading: ReadOptions) -> Source:
    if condition := reading.self_scores:
        compare = np.greater_equal if condition.startswith(">") else np.less_equal
        source = source.through(partial(_without_self_scores, compare, np.float64(condition[2:])))
    if reading.exclude is not None:
        listed = read_exclusions(reading.exclude, reading, job.scratch)
        source = excluding(source, listed, loose_ids=reading.loose_ids)
    groups = [_spelled(merged_ids(text), reading.loose_ids) for text in reading.merge]
    return merging(job, source, groups) if groups else source


def excluding(source: Source, listed: Iterable[Exclusion], *, loose_ids: bool = False) -> Source:
    """Return the source without the comparisons that have a listed subject or sample."""
    listed = list(dict.fromkeys(listed))
    # No id is empty, so an empty entry matches nothing.
    subjects = _spelled([each.subject or each.either for each in listed], loose_ids)
    samples = [each.sample or each.either for each in listed]
    are_paired = np.array([bool(each.subject and each.sample) for each in listed], np.bool_)
    step = partial(_exclude, from_strings(subjects), from_strings(samples), are_paired)
    names = [" ".join(filter(None, each)) for each in listed]
    note = f"without {plural(len(listed), 'listed id')}"
    return source.through(step, note, listed_ids={**source.listed_ids, "--exclude": names})


def merging(job: Job, source: Source, groups: Iterable[Sequence[str]]) -> Source:
    """Return the source with each group of ids as one subject, who has the id named first.

    Groups that share an id are one.
    """
    people = _people(groups)
    kinds = {source.id_types.get(side, pa.string()) for side in _SIDES}
    are_integers = all(map(pa.types.is_signed_integer, kinds)) and all(
        map(_WHOLE_NUMBER.fullmatch, people)
    )
    kind = pa.int64() if are_integers else pa.string()
    id_types = {**source.id_types, **dict.fromkeys(_SIDES, kind)}
    renames_samples = _numbers_samples_by_subject(job, source)
    if renames_samples:
        id_types |= {name: pa.string() for name in _SIDES.values() if name in id_types}
    old, new = from_strings(list(people)), from_strings(list(people.values())).cast(kind)
    return source.through(
        partial(_merge, old, new, renames_samples),
        f"with {len(people):,} ids merged",
        listed_ids={**source.listed_ids, "--merge": list(people)},
        id_types=id_types,
    )


def _spelled(ids: Sequence[str], loose: bool) -> list[str]:
    return list(as_subjects(from_strings(ids), loose=loose).to_pylist())


def _places_of_ids(listed: pa.Array, ids: pa.Array) -> Array:
    """Return each id's place in the list, or -1. Integer 7 and text "7" are one id."""
    if pa.types.is_dictionary(ids.type):
        places: Array = _places_of_ids(listed, ids.dictionary)[values_of(ids.indices)]
        return places
    if pa.types.is_integer(ids.type):
        coded = ids.dictionary_encode()
        return _places_of_ids(listed, coded.cast(pa.dictionary(pa.int32(), pa.string())))
    return places_in(listed.cast(ids.type), ids)


def _exclude(
    subjects: pa.Array, samples: pa.Array, are_paired: Array, batches: Iterator[Batch]
) -> Iterator[Batch]:
    """The three arrays describe the list. An entry that is paired needs both its ids to match."""
    nothing, paired = from_strings([""])[0], from_numpy(are_paired)
    pairs = pc.if_else(paired, compound(subjects, samples), nothing)
    owners = subjects.filter(paired)
    subjects, samples = (pc.if_else(paired, nothing, ids) for ids in (subjects, samples))
    lists_subjects, lists_samples = (
        bool(pc.max(pc.binary_length(ids)).as_py()) for ids in (subjects, samples)
    )
    for batch in batches:
        is_left_out = np.zeros(len(batch.score), np.bool_)
        met = np.zeros((2, len(subjects)), np.bool_)
        for side, sample_side in _SIDES.items():
            ids, sample_ids = getattr(batch, side), getattr(batch, sample_side)
            if lists_subjects:
                is_left_out |= _match(subjects, ids, met[0])
            if sample_ids is not None and lists_samples:
                is_left_out |= _match(samples, sample_ids, met[1])
            if sample_ids is not None and are_paired.any():
                # Joining two ids is slow, so it is done only for the listed subjects' rows.
                rows = np.flatnonzero(_places_of_ids(owners, ids) >= 0)
                both = compound(ids.take(from_numpy(rows)), sample_ids.take(from_numpy(rows)))
                is_left_out[rows] |= _match(pairs, both, met[1])
        yield batch.filter(~is_left_out)._replace(
            excluded=batch.excluded + int(is_left_out.sum()),
            met_ids={**batch.met_ids, "--exclude": met},
        )


def _match(listed: pa.Array, ids: pa.Array, met: Array) -> Array:
    """Flag the ids that are listed, and mark in `met` the entries that they match."""
    places = _places_of_ids(listed, ids)
    is_listed: Array = places >= 0
    if is_listed.any():
        # Two entries may be spelled alike by now.
        met |= flags_of(pc.is_in(listed, listed.take(from_numpy(np.unique(places[is_listed])))))
    return is_listed


def _people(groups: Iterable[Sequence[str]]) -> dict[str, str]:
    """Return, for each id, the first that was named of those that it is linked to."""
    groups = list(groups)
    ids = list(dict.fromkeys(each for group in groups for each in group))
    places = {each: at for at, each in enumerate(ids)}
    links = [(places[group[0]], places[each]) for group in groups for each in group]
    firsts = first_linked(len(ids), *np.array(links).T)
    return {each: ids[first] for each, first in zip(ids, firsts, strict=True)}


def _merge(
    old: pa.Array, new: pa.Array, renames_samples: bool, batches: Iterator[Batch]
) -> Iterator[Batch]:
    # The last place, -1, stands for any id that is not listed.
    person = np.append(_places_of_ids(old, new), -1)
    is_renamed = np.append(person[:-1] != np.arange(len(old)), False)
    for batch in batches:
        places = [_places_of_ids(old, getattr(batch, side)) for side in _SIDES]
        met, changes = np.zeros((1, len(old)), np.bool_), {}
        for (side, sample_side), own in zip(_SIDES.items(), places, strict=True):
            met[0, own[own >= 0]] = True
            if not (rows := is_renamed[own]).any():
                continue
            ids, samples, mask = getattr(batch, side), getattr(batch, sample_side), from_numpy(rows)
            names = new.take(from_numpy(own[rows]))
            changes[side] = pc.replace_with_mask(decoded(ids).cast(new.type), mask, names)
            if renames_samples and samples is not None:
                names = compound(ids.filter(mask), samples.filter(mask))
                changes[sample_side] = pc.replace_with_mask(as_strings(samples), mask, names)
        probes, references = places
        now_genuine = (
            (probes >= 0) & (probes != references) & (person[probes] == person[references])
        )
        labels = batch.labelled_genuine
        yield batch._replace(
            labelled_genuine=None if labels is None else labels | now_genuine,
            made_genuine=batch.made_genuine + int(now_genuine.sum()),
            met_ids={**batch.met_ids, "--merge": met},
            **changes,
        )


def _numbers_samples_by_subject(job: Job, source: Source) -> bool:
    """Whether two subjects have a sample of one name, which merging would take for one."""
    if source.cross_match or not source.sample_fields:
        return False
    return groupby(job, SourceRows(evenly(source.partitions, 2)), _SharedNames()) > 0


class _SharedNames(Aggregation[int]):
    """Counts the sample ids that several subjects have, in the first rows of each task."""

    phase = "Sampling"

    def empty(self) -> list[int]:
        return []

    def chunk(self, counts: list[int], batch: Batch) -> None:
        for side, sample_side in _SIDES.items():
            if (ids := getattr(batch, sample_side)) is not None and len(ids):
                samples, subjects = hashes_of(ids), hashes_of(getattr(batch, side))
                counts.append(len(np.unique(samples ^ (subjects >> 1))) - len(np.unique(samples)))

    def is_complete(self, counts: list[int]) -> bool:
        return bool(counts)

    def finalize(self, counts: list[int]) -> int:
        return sum(counts)


def _without_self_scores(
    compare: np.ufunc, bound: np.float64, batches: Iterator[Batch]
) -> Iterator[Batch]:
    for batch in batches:
        is_self = compare(batch.score, bound) & np.isfinite(batch.score)
        is_self[is_self] = batch.filter(is_self).has_equal_ids()
        left_out = batch.self_comparisons + int(is_self.sum())
        yield batch.filter(~is_self)._replace(self_comparisons=left_out)

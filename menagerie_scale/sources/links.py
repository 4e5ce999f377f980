"""Labelled pairs without subjects: the genuine pairs link the samples into subjects."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.engine.coder import SubjectCoder
from menagerie_scale.engine.groupby import Aggregation, added, groupby
from menagerie_scale.engine.ids import as_text, hashes_of, order_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import coded, from_numpy, values_of
from menagerie_scale.io.cells.ids import APART, first_linked
from menagerie_scale.io.columns import names_subjects
from menagerie_scale.io.combining import joined_ids
from menagerie_scale.io.model import SIDES, Batch, Source
from menagerie_scale.io.partitions import evenly
from menagerie_scale.kernels.jit import Array
from menagerie_scale.runtime.budget import Budget
from menagerie_scale.sources.pair_columns import SAMPLED_ROWS
from menagerie_scale.sources.patterns import pattern_by_labels
from menagerie_scale.sources.samples import SampleTable
from menagerie_scale.text import plural

_SAMPLED_PARTS = 4
_LEAST_LINKS = 1 << 18
"""So many links are collected before they are reduced to one for each sample."""
_COPIES = 3


def linked(job: Job, source: Source) -> Source:
    """Return a source that has labels as it is if its ids are subjects, and else link them."""
    tables = source.tables
    if source.sample_fields or not tables:
        return source
    if any(map(names_subjects, tables[0].subject_columns)):
        return source
    parts = [p for t in evenly(tables, _SAMPLED_PARTS) for p in t.partitions([], SAMPLED_ROWS)]
    sample = groupby(job, SourceRows(evenly(parts, _SAMPLED_PARTS)), _Collect())
    has_labels = bool(sample) and all(batch.labelled_genuine is not None for batch in sample)
    if not has_labels or reduce(_Agreement.plus, sample, _Agreement()).shows_subjects:
        return source
    are_apart = source.sample_ids == "separate"
    linking = _Link(job.runtime.budget, are_apart)
    links = groupby(job, SourceRows(source.partitions), linking, tasks=job.plan.slots)
    if links.agreement.shows_subjects:
        return source
    samples = _as_table(links)
    id_types = {f"{side}_sample": source.id_types.get(side, pa.string()) for side in SIDES}
    return source.through(
        partial(_with_subjects, samples, are_apart),
        "with subjects linked by the genuine pairs",
        has_probe_samples=True,
        has_reference_samples=True,
        id_types=id_types | dict.fromkeys(SIDES, pa.string()),
        id_bounds=None,
        findings=(*source.findings, _finding(samples, sample)),
    )


class _Agreement(NamedTuple):
    """Rows, by their label and by whether their two ids are equal."""

    genuine: int = 0
    equal_genuine: int = 0
    impostor: int = 0
    equal_impostor: int = 0

    def plus(self, batch: Batch) -> "_Agreement":
        labels = batch.labelled_genuine
        assert labels is not None
        are_equal = hashes_of(batch.probe) == hashes_of(batch.reference)
        flags = (labels, labels & are_equal, ~labels, ~labels & are_equal)
        return _Agreement(*(n + int(np.count_nonzero(f)) for n, f in zip(self, flags, strict=True)))

    @property
    def shows_subjects(self) -> bool:
        """Labels that are the wrong way round show them too, and are a doubt later."""
        return 2 * self.equal_genuine > self.genuine or 2 * self.equal_impostor > self.impostor


class _Collect(Aggregation[list[Batch]]):
    phase = "Sampling"

    def empty(self) -> list[Batch]:
        return []

    def chunk(self, batches: list[Batch], batch: Batch) -> None:
        batches.append(batch)


class _Links(NamedTuple):
    ids: pa.Array
    first: Array
    """For each id, the place of the first to which it is linked."""
    agreement: _Agreement


@dataclass
class _Graph:
    coder: SubjectCoder = field(default_factory=SubjectCoder)
    ends: list[tuple[Array, Array]] = field(default_factory=list)
    agreement: _Agreement = field(default_factory=_Agreement)

    def link(self, left: Array, right: Array) -> None:
        self.ends.append((left, right))
        if sum(len(each) for each, _ in self.ends) > 2 * self.coder.size + _LEAST_LINKS:
            self.ends = [(np.arange(self.coder.size), self.first())]

    def first(self) -> Array:
        nothing = np.empty(0, np.int32)
        left, right = map(np.concatenate, zip((nothing, nothing), *self.ends, strict=True))
        return first_linked(self.coder.size, left, right)


@dataclass
class _Link(Aggregation[_Links]):
    """Memory follows the samples, and not the pairs."""

    phase = "Linking samples"
    budget: Budget
    are_apart: bool

    def empty(self) -> _Graph:
        return _Graph()

    def chunk(self, graph: _Graph, batch: Batch) -> None:
        probes, references = map(graph.coder.codes, _distinct_ids(batch, self.are_apart))
        graph.link(probes[batch.labelled_genuine], references[batch.labelled_genuine])
        graph.agreement = graph.agreement.plus(batch)
        needed = _COPIES * self.budget.threads * graph.coder.nbytes(1)
        self.budget.require(needed, f"linking at least {graph.coder.size:,} samples")

    def close(self, graph: _Graph) -> _Links:
        return _Links(graph.coder.ids(), graph.first(), graph.agreement)

    def combine(self, *tables: _Links) -> _Links:
        graph = _Graph(agreement=added(*(links.agreement for links in tables)))
        for links in tables:
            codes = graph.coder.codes(links.ids)
            graph.link(codes, codes[links.first])
        return self.close(graph)


def _distinct_ids(batch: Batch, are_apart: bool) -> tuple[pa.Array, pa.Array]:
    if not are_apart:
        return batch.probe, batch.reference
    return pc.utf8_replace_slice(as_text(batch.probe), 0, 0, APART), batch.reference


def _as_table(links: _Links) -> SampleTable:
    """A subject is called by their lowest sample id, whatever the order of the rows."""
    order = order_of(links.ids)
    _, lowest, codes = np.unique(links.first[order], return_index=True, return_inverse=True)
    ids = links.ids.take(from_numpy(order))
    names = ids.take(from_numpy(lowest)).cast(pa.string())
    return SampleTable("the links", ids, coded(codes.astype(np.int32), names), {})


def _with_subjects(
    samples: SampleTable, are_apart: bool, batches: Iterator[Batch]
) -> Iterator[Batch]:
    for batch in batches:
        probes, references = (samples.subjects_of(i, "") for i in _distinct_ids(batch, are_apart))
        yield batch._replace(
            probe=probes,
            reference=references,
            probe_sample=batch.probe,
            reference_sample=batch.reference,
        )


def _are_models(samples: SampleTable, references: pa.Array, probes: pa.Array) -> bool:
    """Whether the references look like speakers' models: reused, no probes, and one a subject."""
    models = references.unique()
    if 2 * len(models) > len(references) or pc.is_in(models, probes).true_count:
        return False
    return len(samples.subjects_of(models, "").unique()) == len(models)


def _finding(samples: SampleTable, batches: list[Batch]) -> Finding:
    assert samples.subjects is not None
    sizes = np.bincount(values_of(samples.subjects.indices))
    probes, references = (joined_ids([getattr(b, side) for b in batches]) for side in SIDES)
    labels = np.concatenate([np.asarray(batch.labelled_genuine) for batch in batches])
    pattern = pattern_by_labels(probes, references, labels)
    remedy = "--samples a table with a column of subjects, which --subject can name"
    if pattern:
        remedy = f"--subject-pattern '{pattern}', which fits the labels"
    linking = (
        f"No subjects were given, so the genuine pairs link the {len(samples.ids):,} samples into "
        f"{plural(len(sizes), 'subject')} ({np.count_nonzero(sizes == 1):,} with only one)."
    )
    if _are_models(samples, as_text(references), as_text(probes)):
        return Finding.of(
            "linked_to_models",
            f"{linking} Each enrolment id is taken for a person, and so is a probe without a "
            f"genuine pair. If a person has several enrolment ids, give {remedy}.",
        )
    return Finding.of(
        "linked_subjects",
        f"{linking} "
        "These may be fragments of people: two samples of one person stay apart unless a chain of "
        "genuine pairs joins them. The error rates hold, but the animals are such fragments, and "
        f"intervals may be too narrow. For whole people, give {remedy}.",
    )

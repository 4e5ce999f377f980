"""What every format gives the engine: partitions that yield batches of comparisons."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.errors import Advice
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import as_strings, flags_of, from_numpy
from menagerie_scale.runtime.location import Location

NOBODY = "(no candidate)"
"""The reference of a row in a candidate list that holds no candidate. It has no score."""
SIDES = ("probe", "reference")
SAMPLES = ("probe_sample", "reference_sample")
Step = Callable[[Iterator[Any]], Iterator[Any]]
"""A picklable generator function that changes the batches of a partition."""


class Batch(NamedTuple):
    """Some comparisons, already checked.

    An id column is an integer or string array, or a dictionary of either. No row's id is null,
    empty or surrounded by blanks. Integer 7 and text "7" are one id. A dictionary may hold
    repeated and unused values.
    """

    score: NDArray[np.floating[Any]]
    """In the input's units and the source's `score_type`. A failure is NaN or infinite."""
    probe: pa.Array
    reference: pa.Array
    probe_sample: pa.Array | None = None
    reference_sample: pa.Array | None = None
    labelled_genuine: NDArray[np.bool_] | None = None
    """What a label column claims. The ids decide; the engine counts the contradictions."""
    attacks: int = 0
    """Rows that the reader set aside, like `self_comparisons`. They are not in the arrays."""
    self_comparisons: int = 0
    other_instances: int = 0
    """With --instance, the rows that compare two fingers or eyes of one person."""
    extra: Mapping[str, pa.Array] | None = None
    """The unchecked cells of any further columns that were asked of a `ScoreTable`."""
    has_float_ids: bool = False
    """Whether ids such as 7.0 were read as 7."""
    origin: int = 0
    """The origin of its partition. The engine fills it in."""
    excluded: int = 0
    made_genuine: int = 0
    """The rows that --exclude set aside, and the impostor rows that --merge made genuine."""
    met_ids: Mapping[str, NDArray[np.bool_]] = {}
    """Flags for the `Source.listed_ids` that it had: as subjects, and perhaps as samples."""

    def filter(self, is_kept: NDArray[np.bool_]) -> "Batch":
        """Return some of its rows. The caller counts the others."""
        if is_kept.all():
            return self
        mask, labels = from_numpy(is_kept), self.labelled_genuine
        ids = {name: getattr(self, name) for name in (*SIDES, *SAMPLES)}
        return self._replace(
            score=self.score[is_kept],
            labelled_genuine=None if labels is None else labels[is_kept],
            extra={name: cells.filter(mask) for name, cells in (self.extra or {}).items()},
            **{name: cells.filter(mask) for name, cells in ids.items() if cells is not None},
        )

    def has_equal_ids(self) -> NDArray[np.bool_]:
        """Flag the rows whose two sides have one subject."""
        return flags_of(pc.equal(as_strings(self.probe), as_strings(self.reference)))

    @property
    def set_aside(self) -> dict[str, int]:
        return {
            "attacks": self.attacks,
            "self_comparisons": self.self_comparisons,
            "other_instances": self.other_instances,
            "excluded": self.excluded,
        }


def add_met_ids(total: dict[str, NDArray[np.bool_]], more: Mapping[str, NDArray[np.bool_]]) -> None:
    for option, met in more.items():
        total[option] = met | total.get(option, False)


@dataclass(frozen=True)
class Partition:
    """Rows that one task reads from start to end, any number of times."""

    read: Callable[..., Iterator[Any]]
    """Picklable. Called as `read(*inputs, batch_rows=n)`; batches have at most about n rows."""
    rows: int
    """Exact where that is cheap to know, else a fair estimate. Only planning uses it."""
    inputs: tuple[Any, ...] = ()
    """Dask `Delayed` values, computed in the same graph."""
    origin: int = 0
    """Index into the source's `origins`."""
    files: Collection[Any] = ()
    """The scratch files that it opens. A source's partition has none."""
    is_exact: bool = True
    """Whether a table knows `rows`, or only estimates it."""
    name: str = ""
    """The name of its file, in a matrix or where a `ScoreTable` planned it."""

    def through(self, step: Step) -> "Partition":
        return replace(self, read=partial(_read_through, self.read, step))


def _read_through(read: Any, step: Any, *inputs: Any, batch_rows: int) -> Iterator[Any]:
    # After an error in the step, its traceback would keep the file open.
    with closing(read(*inputs, batch_rows=batch_rows)) as batches:
        yield from step(batches)


class ScoreTile(NamedTuple):
    """A rectangle of a cross-match, with probes as rows. Its scores are not yet on the grid."""

    scores: NDArray[np.floating[Any]]
    top: int
    left: int
    """The places of its first probe and its first reference, among all."""
    is_diagonal: bool
    """In a tile on the diagonal, only the cells above that are comparisons."""
    origin: int
    on_grid: Callable[[NDArray[np.floating[Any]]], NDArray[np.floating[Any]]]
    """Rounds some of its scores, in place."""

    @property
    def size(self) -> int:
        height = len(self.scores)
        return self.scores.size - (height * (height + 1) // 2 if self.is_diagonal else 0)


class Strip(NamedTuple):
    """The scores, on the grid, of some chosen vectors (rows) with a run of the other side's."""

    scores: NDArray[np.floating[Any]]
    places: NDArray[np.intp]
    left: int
    """The places of the chosen vectors and of the run's first, among all."""
    is_of_references: bool


class TileBlock(Protocol):
    """The rectangle of a cross-match that one of its partitions computes."""

    @property
    def rows(self) -> range: ...

    @property
    def columns(self) -> range: ...

    @property
    def pairs(self) -> int: ...

    @property
    def origin(self) -> int: ...

    @property
    def is_exact(self) -> bool:
        """Whether a score is the same in a product of any shape."""

    def read_tiles(self, *, batch_rows: int) -> Iterator[ScoreTile]: ...

    def compare(self, rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[Any]:
        """Compute only some of its rows and columns, given by their places among all."""


@dataclass(frozen=True)
class CrossMatch:
    """A source's rows once more, as tiles that are computed, with scores on a grid from -1 to 1."""

    partitions: list[Partition]
    """They yield `ScoreTile`s."""
    steps: int
    """The steps of the grid, from 0 to 1."""
    subjects: tuple[pa.Array, pa.Array]
    """The subjects of the probes, and of the references."""
    samples: Mapping[str, pa.Array]
    """The samples of each side, by field of `Batch`."""
    is_triangle: bool
    """Whether the probes are the references, and each pair is compared once."""
    strips: Callable[..., list[Partition]]
    """Takes the places of some probes, and perhaps of some references. They yield `Strip`s."""
    blocks: Sequence[TileBlock]

    def batch(self, rows: NDArray[Any], columns: NDArray[Any], scores: NDArray[Any]) -> Batch:
        """Give some cells their ids."""
        down, across = from_numpy(rows), from_numpy(columns)
        return Batch(
            scores,
            self.subjects[0].take(down),
            self.subjects[1].take(across),
            self.samples["probe_sample"].take(down),
            self.samples["reference_sample"].take(across),
        )


@dataclass(frozen=True)
class Origin:
    """One of the things that the user named, for provenance and messages."""

    name: str
    size: int | None
    """Bytes, where it is stored."""
    location: Location | None = None
    """A file of it that each worker of a cluster must be able to see."""


@dataclass(frozen=True)
class ScoreTable:
    """A file or frame with one comparison a row, which can be read with its further columns."""

    is_computed: bool
    """Whether its partitions have inputs."""
    shape: object
    """What is equal for tables of one origin that are stored alike."""
    subject_columns: list[str]
    extra_columns: Mapping[str, pa.DataType]
    """The columns and hive keys that play no part. All go by the names that an option takes."""
    condition_slices: Callable[[], list[Partition]]
    """Plans to read the columns that --where names, as chunks of all the rows."""
    plan: Callable[[Sequence[str], int | None], list[Partition]]
    steps: tuple[Step, ...] = ()

    def partitions(self, extra: Sequence[str], rows: int | None = None) -> list[Partition]:
        """Plan to read it with `Batch.extra`: whole, or about so many rows from all over it."""
        return [reduce(Partition.through, self.steps, part) for part in self.plan(extra, rows)]


class Samples(Protocol):
    """The table of --samples, once it is read. The readers find it in their options."""

    @property
    def name(self) -> str: ...

    @property
    def subjects(self) -> pa.Array | None: ...

    @property
    def columns(self) -> Mapping[str, pa.Array]:
        """The further columns as trimmed text, with "" for no value, by name or else by number."""

    def rows_of(self, ids: pa.Array) -> NDArray[np.int32]:
        """Return the row of each clean sample id, or -1 if the table lacks it."""

    def subjects_of(self, ids: pa.Array, title: str) -> pa.Array:
        """Raise a `BadCell` for a sample that the table lacks."""

    def require_agreement(self, ids: pa.Array, subjects: pa.Array) -> None:
        """Raise a `BadCell` for a sample that the table gives to another subject."""


@dataclass(frozen=True)
class Source:
    """Everything that one audit reads."""

    partitions: list[Partition]
    score_type: type[np.float32] | type[np.float64]
    """float32 only where it holds every score exactly."""
    description: str
    """One line for the summary: how the input was read."""
    origins: list[Origin] = field(default_factory=list)
    has_probe_samples: bool = False
    has_reference_samples: bool = False
    polarity: str = "auto"
    """Where the format knows. The same goes for `symmetric` and `sample_ids`."""
    named_polarity: str = "auto"
    """What the name of the score column suggests."""
    symmetric: bool = False
    symmetry_is_claimed: bool = False
    """Only the user says so, and the engine checks it."""
    sample_ids: str = "auto"
    subjects: pa.Array | None = None
    """Exactly the subject ids that occur, where they are known without reading the scores."""
    set_aside: dict[str, int] = field(default_factory=dict)
    """What an import left out: the keys of `Batch.set_aside`, and "label_conflicts"."""
    id_types: Mapping[str, pa.DataType] = field(default_factory=dict)
    """By field of `Batch`, a type that holds its ids. Text holds any."""
    uses_subject_option: bool = False
    """Whether --subject names one of its columns, as it does for embeddings."""
    id_bounds: tuple[int, int] | None = None
    """The least and greatest subject id, where all are integers and that is cheap to know."""
    tables: Sequence[ScoreTable] = ()
    """The files and frames that have one comparison a row."""
    conditions: tuple[str, ...] = ()
    """The conditions of --where, which its partitions apply."""
    further_columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each name that was asked for and found, its one or two columns in `Batch.extra`."""
    listed_ids: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By option, the ids that --exclude and --merge name. Each should be met in some row."""
    may_repeat_rows: bool = True
    """A matrix cannot, as it has one cell for each comparison. Nor can embeddings."""
    findings: tuple[Finding, ...] = ()
    """What was odd about the files, and what was done about it."""
    samples: Samples | None = None
    advise: Callable[[], Advice] = Advice
    """Looks for the options that would find its subjects, if its ids turn out to be none."""
    cross_match: CrossMatch | None = None
    """Whatever filters or changes the rows of `partitions` must drop it."""

    def through(self, step: Step, note: str = "", **changes: Any) -> "Source":
        """Return the source with its batches changed, and a note of that in its description.

        Its tables change too, so that the checks of a sample doubt no row that is left out.
        """
        return replace(
            self,
            partitions=[each.through(step) for each in self.partitions],
            tables=[replace(table, steps=(*table.steps, step)) for table in self.tables],
            description=f"{self.description}, {note}" if note else self.description,
            subjects=None,
            cross_match=None,
            **changes,
        )

    @property
    def sample_fields(self) -> list[str]:
        """The fields of `SAMPLES` that its batches have."""
        return list(compress(SAMPLES, [self.has_probe_samples, self.has_reference_samples]))

    @property
    def name(self) -> str:
        """For messages."""
        first, *others = (origin.name for origin in self.origins)
        return f"{first} (and {len(others)} more)" if others else first

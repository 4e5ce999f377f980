"""What the summary, the report and the plots are handed, and the sections that a page holds."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from hashlib import sha256
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar, get_args

import pyarrow as pa

from menagerie_scale.findings import Finding
from menagerie_scale.io.output.provenance import Provenance
from menagerie_scale.report.wording.table import Table
from menagerie_scale.stats.figures import Figures


class Picture(NamedTuple):
    svg: str
    caption: str


def picture(drawing: Any, caption: str) -> Picture | None:
    """Take a `Drawing`, or None where there was nothing to draw."""
    return Picture(drawing.inline_svg(caption), caption) if drawing else None


Block = str | Table | Picture | None
"""Text is a paragraph. None, and a table without rows, are left out."""


class Section(NamedTuple):
    title: str
    lead: str
    blocks: Sequence[Block]
    folded: bool = False
    """If so, a page shows only the title and the lead until the reader opens it."""

    @property
    def anchor(self) -> str:
        return anchor(self.title)

    @property
    def shown(self) -> list[Block]:
        return [b for b in self.blocks if (b.rows if isinstance(b, Table) else b)]


def anchor(title: str) -> str:
    """The title's words, and a digest of it unless the words alone spell it out."""
    words = "-".join(re.findall("[a-z0-9]+", title.lower()))
    if re.fullmatch("[A-Z][a-z]*(: [A-Z][a-z]*|( [a-z]+)*)", title):
        return words
    return f"{words[:40]}-{sha256(ascii(title).encode()).hexdigest()[:8]}"


Own = TypeVar("Own")

PLOT_FILES = ("zoo", "distributions", "det", "concentration")
"""Those of every audit."""

Place = Literal["animals", "rates", "subjects", "outcome"]


class Banner(NamedTuple):
    """A pass or a failure, above the report's conclusion."""

    passed: bool | None
    """None where nothing was required."""
    title: str
    reasons: Sequence[str]


class Statement(NamedTuple):
    text: str
    anchor: str
    """Of the section that is its evidence."""
    subject_ids: Sequence[str] = ()
    """Whom the text quotes, in order. A page links each to their card."""


class Urgency(IntEnum):
    """What a step is about, the most urgent first."""

    EVIDENCE = auto()
    REQUIREMENT = auto()
    RECORDS = auto()
    DISPARITY = auto()
    SUBJECTS = auto()
    REMEDY = auto()
    FURTHER_AUDIT = auto()


class Step(NamedTuple):
    """What to do next: an imperative sentence, with this audit's own figures."""

    text: str
    anchor: str
    """Of the section that is its evidence."""
    urgency: Urgency
    subject_ids: Sequence[str] = ()
    """Whom the text quotes, in order. The first is the one to look at."""
    tries_remedies: bool = False

    def command(self, folder: str | None) -> str:
        """Return what to type, if anything, given the audit's folder."""
        if folder and self.tries_remedies:
            words = ["improve", folder]
        elif folder and self.subject_ids:
            words = ["subject", folder, self.subject_ids[0]]
        else:
            return ""
        if any(word.startswith("-") for word in words):  # It could be taken for an option.
            words.insert(1, "--")
        command = shlex.join(["menagerie", *words])
        return command if command.isprintable() else ""


class Overview(NamedTuple):
    """The first screen of a page."""

    title: str
    subtitle: str
    headline: str
    conclusion: Sequence[str]
    tiles: Sequence[tuple[str, str]] = ()
    """Each is a figure, and what it is."""
    tables: Sequence[Table] = ()
    caveats: Sequence[str] = ()
    """What to read before all else."""
    banner: Banner | None = None
    worst_served: Sequence[Statement] = ()
    steps: Sequence[Step] = ()


class Colouring(NamedTuple):
    """Groups of subjects, by which the zoo plot can be coloured."""

    column: str
    """Of the subject table. It holds each subject's group."""
    names: Sequence[str]
    coloured: Sequence[str]
    """The groups that deserve a colour, the first most."""


class ConfusedPair(NamedTuple):
    """Two subjects, their false matches with each other, and their best score."""

    subject_ids: Sequence[str]
    false_matches: int
    score: float


class View(Generic[Own]):
    """How an analysis's figures, of the type `Own`, are shown. It is made only if there are any."""

    place: ClassVar[Place] = "subjects"
    """With the tests for animals, the error rates or the lists of subjects; or as the outcome."""
    plot_files: ClassVar[tuple[str, ...]] = ()
    """The stems of its plots' files. The method `open_set` of its `Plots` draws "open-set"."""
    animal_columns: ClassVar[dict[str, str]] = {}
    """For the table of named animals: by heading, the prefix of its own goat, lamb and wolf."""

    def __init__(self, own: Own, figures: Figures) -> None:
        self.own = own
        self.figures = figures

    @classmethod
    def figures_type(cls) -> Any:
        return get_args(vars(cls)["__orig_bases__"][0])[0]

    def headline(self) -> str:
        """Return a sentence to head the conclusion, unless the subjects themselves differ much."""
        return ""

    def banner(self) -> Banner | None:
        return None

    def failures(self) -> list[str]:
        """Return the reasons, if any, for which the command ends with status 1."""
        return []

    def conclusion(self) -> list[str]:
        """Return a sentence or two for the conclusion, which even the short summary has."""
        return []

    def worst_served(self) -> list[Statement]:
        """Return who fares worse than the rest, the worst first."""
        return []

    def steps(self) -> list[Step]:
        return []

    def summary(self) -> list[str]:
        """Return blocks for the verbose summary, made by `passage` or `tabulated`."""
        return []

    def sections(self, plots: Any) -> list[Section]:
        """Return sections of report.html. `plots` is `result.plot`."""
        return []

    def colourings(self) -> dict[str, Colouring]:
        return {}

    def confused_pairs(self) -> list[ConfusedPair]:
        """Return pairs for the subjects' cards: each once, and most false matches first."""
        return []

    def plot_stems(self) -> Sequence[str]:
        """Return the stems of the files that `menagerie plot` writes for these figures."""
        return self.plot_files

    def without_id_order(self) -> tuple[Own, list[Finding]]:
        """Given pseudonyms for ids, remove any trace of the order of the real ones."""
        return self.own, []


@dataclass(frozen=True, init=False, repr=False, kw_only=True)
class AuditData(Figures):
    """A finished audit, with the figures as its own attributes."""

    figures: Figures
    subjects: pa.Table
    provenance: Provenance

    def __init__(self, figures: Figures, subjects: pa.Table, provenance: Provenance) -> None:
        vars(self).update(vars(figures), figures=figures, subjects=subjects, provenance=provenance)

    @property
    def min_cllr(self) -> float | None:
        """The least cost of the scores as likelihood ratios, in bits. None without `dcf`."""
        return next((cost.min_cllr for cost in self.analyses["detection_cost"]), None)

    def views(self, place: Place | None = None) -> list[View[Any]]:
        """Return the views of the analyses that were run: all, or those of one place."""
        raise NotImplementedError

    def banner(self) -> Banner | None:
        return next(filter(None, (view.banner() for view in self.views())), None)

    def failures(self) -> list[str]:
        """Return the reasons, if any, for which the command ends with status 1."""
        return [failure for view in self.views() for failure in view.failures()]

    def colourings(self) -> dict[str, Colouring]:
        """Return those whose column the subject table has, as pseudonyms may withhold one."""
        return {
            name: each
            for view in self.views()
            for name, each in view.colourings().items()
            if each.column in self.subjects.column_names
        }


def file_endings(columns: list[str]) -> dict[str, str]:
    """Columns go by number where their names would not tell the files apart."""
    words = ["-".join(re.findall(r"\w+", column.lower()))[:40] for column in columns]
    if not all(words) or len(set(words)) < len(words):
        words = [str(number) for number in range(1, len(columns) + 1)]
    return {column: f"-by-{word}" for column, word in zip(columns, words, strict=True)}

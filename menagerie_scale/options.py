"""Every option, declared once for the command line, the Python calls and the docs."""

import functools
import inspect
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from difflib import get_close_matches
from typing import Any, ClassVar, Literal, Self, TypeVar, cast

from menagerie_scale.errors import KEYWORDS, InputError, reason, redact, with_keywords
from menagerie_scale.findings import DOUBTS
from menagerie_scale.option_values import (
    byte_size,
    ids_to_exclude,
    ids_to_merge,
    kind_of_doubt,
    number_or_word,
    positive_integer,
    probability,
    regular_expression,
    row_condition,
    score_condition,
    score_or_target,
    text_encoding,
    unchanged,
)

Function = TypeVar("Function", bound=Callable[..., Any])

SHAREABLE: set[str] = set()
"""The options whose text a pseudonymized audit keeps."""


# NumPy's style puts "Other Parameters" before these sections of a docstring.
_LATER_SECTIONS = re.compile(r"\n\n(?:Raises|Warns|See Also|Notes|References|Examples)\n-|\Z")


def option(
    default: Any,
    help: str,
    *,
    parse: Callable[[Any], Any] = str,
    metavar: str | None = None,
    choices: tuple[str, ...] = (),
    accepts: Any = None,
    python_only: bool = False,
    shareable: bool = False,
) -> Any:
    """Declare an option. A default of False makes a flag, and () a repeatable option.

    `accepts` is the type that a caller may give, where `parse` takes more than the field holds.
    A `shareable` option's text can hold neither a path nor an id, so pseudonyms keep it.
    """
    if choices:
        accepts = Literal[choices]
    elif parse is os.fspath:
        accepts = str | os.PathLike
    metadata = {"help": help, "parse": parse, "metavar": metavar, "choices": choices}
    metadata |= {"accepts": accepts, "python_only": python_only, "shareable": shareable or choices}
    return field(default=default, metadata=metadata)


def flag_name(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


@dataclass(frozen=True)
class Options:
    """A group of options, checked and converted when it is made."""

    heading: ClassVar[str] = "Analysis"
    """Under which `--help` lists them."""

    def __init_subclass__(cls) -> None:
        for keyword, declared in vars(cls).items():
            if isinstance(declared, Field):
                if declared.metadata["shareable"]:
                    SHAREABLE.add(keyword)
                values = KEYWORDS.setdefault(keyword, set())
                if declared.default is not False:
                    placeholder = declared.metadata["metavar"] or "VALUE"
                    values.update(declared.metadata["choices"] or [placeholder])

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is None or value is declared.default:
                value = declared.default
            elif declared.default == ():
                is_one = isinstance(value, str) or not isinstance(value, Iterable)
                items = [value] if is_one else value
                value = tuple(_parsed(declared, item) for item in items)
            else:
                value = bool(value) if declared.default is False else _parsed(declared, value)
            object.__setattr__(self, declared.name, value)

    def given(self) -> dict[str, Any]:
        """Return the options that differ from their defaults, with no frame and no password."""
        given = {}
        for declared in fields(self):
            value = getattr(self, declared.name)
            if isinstance(value, str | os.PathLike):
                value = redact(os.fspath(value))
            elif not isinstance(value, int | float | tuple | None):
                value = f"the {type(value).__name__} of {declared.name}"
            if value != declared.default:
                given[declared.name] = value
        return given

    @property
    def is_on(self) -> bool:
        """Whether the analysis that has these options is asked for."""
        return bool(self.given())

    @classmethod
    def pick(cls, keywords: Mapping[str, Any]) -> Self:
        """Make the group from those of the keywords that belong to it."""
        return cls(**{f.name: keywords[f.name] for f in fields(cls) if f.name in keywords})


def _parsed(declared: Field[Any], value: Any) -> Any:
    choices = declared.metadata["choices"]
    try:
        if choices and (value := str(value).lower()) not in choices:
            raise ValueError(f"choose from {', '.join(choices)}")
        return declared.metadata["parse"](value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{flag_name(declared.name)} {value!r}: {reason(error)}.") from None


def takes_options(
    *groups: type[Options], reading: tuple[str, ...] = ()
) -> Callable[[Function], Function]:
    """Decorate a public function whose last parameter is `**options`.

    Its signature and docstring then show each option of the groups, and it refuses any other
    keyword. It still receives only the keywords that were given, for `Options.pick`.
    `reading` names some of the `ReadOptions`, for a function that has no use for the others.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        # Two analyses may share options, by inheritance.
        declared = list(dict.fromkeys(each for group in groups for each in fields(group)))
        declared += [each for each in fields(ReadOptions) if each.name in reading]
        parameters = [*own, *map(_parameter, declared)]
        known = [each.name for each in parameters if each.kind is not each.VAR_POSITIONAL]

        @functools.wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for keyword in keywords:
                if keyword not in known:
                    close = get_close_matches(keyword, known, 1)
                    advice = f" Did you mean {close[0]}?" if close else ""
                    raise InputError(f"There is no option {keyword!r}.{advice}")
            return function(*arguments, **keywords)

        section = "\n\nOther Parameters\n----------------\n" + "\n".join(map(_entry, declared))
        docstring = inspect.getdoc(function) or ""
        checked.__doc__ = _LATER_SECTIONS.sub(lambda later: section + later[0], docstring, count=1)
        checked.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate


def _parameter(declared: Field[Any]) -> inspect.Parameter:
    accepts = declared.metadata["accepts"] or declared.type
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(declared.name, kind, default=declared.default, annotation=accepts)


def _entry(declared: Field[Any]) -> str:
    """Describe an option as a NumPy-style docstring does."""
    accepts = inspect.formatannotation(_parameter(declared).annotation)
    accepts = accepts.strip("'").removesuffix(" | None")
    default = "optional" if declared.default is None else f"default {declared.default!r}"
    help = textwrap.fill(with_keywords(declared.metadata["help"]), 72)
    return f"{declared.name} : {accepts}, {default}\n{textwrap.indent(help, '    ')}"


def _column(what: str) -> Any:
    help = f"Column of {what}: its name, or its number from 1."
    return option(None, help, metavar="COLUMN", accepts=str | int)


@dataclass(frozen=True)
class ReadOptions(Options):
    heading = "Reading"

    format: str = option(
        "auto",
        "Layout of the sources.",
        choices=("auto", "parquet", "table", "bob", "matrix", "bee", "embeddings"),
    )
    probe: str | None = _column("the probe's subject")
    reference: str | None = _column("the reference's subject")
    score: str | None = _column("the score")
    probe_sample: str | None = _column("the probe's sample")
    reference_sample: str | None = _column("the reference's sample")
    label: str | None = _column(
        "genuine/impostor labels, which check the subjects or else link the samples"
    )
    subject: str | None = _column("the subject, in a table of embeddings, samples or groups")
    trials: Any = option(
        None,
        "A key that labels the comparisons. It is joined to the scores by their pair of ids, or "
        "by position if they have none.",
        parse=unchanged,
        metavar="FILE",
    )
    samples: Any = option(
        None,
        "A table with a row for each sample: its id, its subject and any further columns. Kaldi's "
        "utt2spk is one.",
        parse=unchanged,
        metavar="FILE",
    )
    sample_column: str | None = _column("the sample's id, in the table of --samples")
    subject_pattern: str | None = option(
        None,
        "The match, or its first group, is the subject; the whole value is the sample.",
        parse=regular_expression,
        metavar="REGEX",
    )
    instance: str | None = option(
        None,
        "Column of the finger or eye, each of which is then a subject: finger finds probe_finger "
        "and reference_finger. Or the two columns, as in 4,5.",
        metavar="COLUMN",
        accepts=str | int,
    )
    where: tuple[str, ...] = option(
        (),
        "Keep only the rows that meet a condition, such as 'device == a' or 'quality >= 40'. "
        "Repeatable.",
        parse=row_condition,
        metavar="EXPR",
        accepts=str | Sequence[str],
    )
    exclude: Any = option(
        None,
        "Leave out the subjects or samples that this file lists, one a line.",
        parse=ids_to_exclude,
        metavar="FILE",
    )
    merge: tuple[str, ...] = option(
        (),
        "Take two subject ids for one person, who keeps the first. Repeatable.",
        parse=ids_to_merge,
        metavar="A=B",
        accepts=str | Sequence[str | Sequence[str | int]],
    )
    missing_score: tuple[float | str, ...] = option(
        (),
        "A score or word that marks a failed comparison, such as -1. Repeatable.",
        accepts=float | str | Sequence[float | str],
        parse=number_or_word,
        metavar="VALUE",
    )
    sample_ids: str = option(
        "auto",
        "Whether equal sample ids mean the same sample (shared), or probes and references "
        "are numbered apart (separate).",
        choices=("auto", "shared", "separate"),
    )
    loose_ids: bool = option(
        False,
        "Take subject ids that differ only by letter case, leading zeros, punctuation or notation "
        "for one subject.",
    )
    self_scores: str | None = option(
        None,
        "Leave out the genuine rows with such scores, as comparisons of a sample with itself: "
        "'>=0.999' or '<=0', say.",
        parse=score_condition,
        metavar="EXPR",
        shareable=True,
    )
    probe_ids: str | None = option(
        None, "Ids of an unlabelled array's rows, one a line.", parse=os.fspath, metavar="FILE"
    )
    reference_ids: str | None = option(
        None, "Ids of an unlabelled array's columns, one a line.", parse=os.fspath, metavar="FILE"
    )
    diagonal: str | None = option(
        None,
        "A square matrix has one subject a row, in the order of its columns, so that the genuine "
        "scores lie on its diagonal.",
        choices=("genuine",),
    )
    encoding: str = option("utf-8", "Encoding of text files.", parse=text_encoding, metavar="NAME")
    decimal: str = option("auto", "Decimal mark of text files.", choices=("auto", "point", "comma"))
    date_format: str = option(
        "auto",
        "How --by and --where read dates such as 01/02/2024, or large numbers as times.",
        choices=("auto", "day-first", "month-first", "unix"),
    )
    sheet: str | None = option(
        None,
        "Sheet of a workbook: its name, or its number from 1.",
        metavar="NAME",
        accepts=str | int,
    )
    metric: str | None = option(
        None,
        "How embeddings are compared. Default: cosine.",
        choices=("cosine", "dot", "euclidean", "manhattan", "hamming"),
    )
    features: str | None = option(
        None,
        "Columns that hold the embeddings: names, numbers or ranges, such as 3-130.",
        metavar="COLUMNS",
    )
    gallery: str | None = option(
        None,
        "Embeddings of the references. Without it, the sources are compared among themselves.",
        parse=os.fspath,
        metavar="SOURCE",
    )
    accept: tuple[str, ...] = option(
        (),
        "Take the data as they stand, despite a doubt of this kind. Repeatable.",
        parse=kind_of_doubt,
        metavar="KIND",
        accepts=str | Sequence[str],
        shareable=True,
    )

    @property
    def finds_subjects(self) -> bool:
        """Whether the ids may name samples, since there is a way to find their subjects."""
        return self.subject_pattern is not None or self.samples is not None

    @property
    def lists_subjects(self) -> bool:
        """Whether that way is the table of samples, which has been read by now."""
        has_subjects = self.samples is not None and self.samples.subjects is not None
        return has_subjects and self.subject_pattern is None

    def given(self) -> dict[str, Any]:
        given = super().given()
        if len(self.missing_score) == 1:
            given["missing_score"] = self.missing_score[0]  # As format 1 stores it.
        return given


KEYWORDS["accept"].update(DOUBTS)


@dataclass(frozen=True)
class MeaningOptions(Options):
    heading = "Meaning of the scores"

    polarity: str = option(
        "auto",
        "Whether higher scores (similarity) or lower scores (distance) mean more alike.",
        choices=("auto", "similarity", "distance"),
    )
    symmetric: bool = option(False, "Each pair is stored once and counts for both subjects.")


@dataclass(frozen=True)
class AnalysisOptions(Options):
    statistic: str = option(
        "mean",
        "What places a subject in the zoo plot.",
        choices=("mean", "errors", "extreme", "rank"),
    )
    threshold: float | str | None = option(
        None,
        "The system's own threshold, at which errors are counted, or the one that meets a target "
        "such as fmr=1e-3 or fmr=0.1%. Default: the EER's.",
        parse=score_or_target,
        metavar="T",
        shareable=True,
    )
    top: int = option(
        1, "Length of the candidate list, for ranks.", parse=positive_integer, metavar="N"
    )
    alpha: float = option(0.05, "False-alarm rate of each test.", parse=probability, metavar="A")

    @property
    def needs_searches(self) -> bool:
        """Whether the statistic comes from each probe's search of the gallery."""
        return self.statistic in ("extreme", "rank")


@dataclass(frozen=True)
class RunOptions(Options):
    heading = "Running"

    workers: int | None = option(
        None, "Most threads to use. Default: one a core.", parse=positive_integer, metavar="N"
    )
    memory_limit: int | None = option(
        None,
        "Memory for the whole local run (default: 75% of the machine's or container's), or for "
        "each worker of a cluster (default: the worker's own limit).",
        parse=byte_size,
        metavar="SIZE",
        accepts=str | int,
    )
    scratch: str | None = option(
        None,
        "Folder for temporary files. On a cluster, every worker must see it.",
        parse=os.fspath,
        metavar="PATH_OR_URL",
    )
    scheduler: str | None = option(
        None, "A Dask scheduler's address or scheduler file.", parse=os.fspath, metavar="ADDRESS"
    )
    quiet: bool = option(False, "Show no progress and no summary.")
    client: Any = option(
        None,
        "A Dask client, on whose cluster the job runs.",
        parse=unchanged,
        accepts="distributed.Client",
        python_only=True,
    )

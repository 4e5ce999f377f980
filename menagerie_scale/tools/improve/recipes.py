"""`normalize` and `fuse`: a remedy's scores, as a source that any command takes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_args

from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.scan import SIDES
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Batch, Source
from menagerie_scale.options import MeaningOptions, ReadOptions, takes_options
from menagerie_scale.sources.opening import Recipe, open_scores
from menagerie_scale.tools.improve.comparisons import Comparisons
from menagerie_scale.tools.improve.fusion import Matchers, open_matchers
from menagerie_scale.tools.improve.normalization import KeyIndex, Normalizations, Normalizer
from menagerie_scale.tools.improve.result import Method
from menagerie_scale.tools.improve.trials import (
    Unsupported,
    checked_trial,
    derived,
    discard,
    settled_source,
)

_METHODS = {
    name: method for method in get_args(Method) for name in (method, method.removesuffix("-norm"))
}


@takes_options(ReadOptions, MeaningOptions)
def normalize(source: object, method: str = "z-norm", **options: Any) -> Recipe:
    """Normalize scores by a cohort, for `audit`, `read_scores`, `import_scores` or `fuse`.

    Every comparison is kept. Its cohort is the half of the subjects that its other side is not in,
    so no score is normalized by itself. Nothing is read until a command is given the result.

    Parameters
    ----------
    source
        Anything that `audit` takes, or a list of such. The options here apply to it, and so do
        those of the command.
    method : {"z-norm", "t-norm", "s-norm", "subject-thresholds"}
        Standardize by the reference's impostor scores, or by the probe sample's; take the mean of
        those two; or subtract the reference's offset, shrunk toward 0. Polarity is kept.

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> scores = ms.simulate("scores", subjects=100, rows=20_000, lambs=5).folder
    >>> [ms.audit(each).existence.lambs.named for each in (scores, ms.normalize(scores))]
    [5, 0]
    """
    if (known := _METHODS.get(str(method).lower().replace("_", "-"))) is None:
        raise InputError(f"method={method!r}: choose from {', '.join(get_args(Method))}.")
    return _Remedied(known, partial(_normalize, as_inputs(source), known), options)


@takes_options(ReadOptions, MeaningOptions)
def fuse(*matchers: object, **options: Any) -> Recipe:
    """Fuse several matchers' scores, for `audit`, `read_scores`, `import_scores` or `normalize`.

    The comparisons are joined by their ids. One that a matcher failed or lacks is fused from the
    others. The result is a log-likelihood ratio, by a logistic regression that was fitted on the
    half of the subjects that the reference is not in.

    Parameters
    ----------
    *matchers
        Two or more. Each is anything that `audit` takes, or a list of such. The options here
        apply to each, and so do those of the command. No polarity need be known.

    Examples
    --------
    >>> import numpy as np
    >>> import menagerie_scale as ms
    >>> ids, noise = range(100), np.random.default_rng(0).normal(size=(2, 100, 100))
    >>> face, finger = (ms.matrix(3 * np.eye(100) + each, ids, ids) for each in noise)
    >>> ms.audit(ms.fuse(face, finger)).eer.value < ms.audit(face).eer.value
    True
    """
    if len(matchers) < 2:
        raise InputError("Fusion needs two matchers or more. Give each as its own argument.")
    return _Remedied("fusion", partial(_fuse, [as_inputs(each) for each in matchers]), options)


def as_inputs(source: object) -> Sequence[object]:
    return source if isinstance(source, list | tuple) else [source]


@dataclass(frozen=True)
class _Remedied(Recipe):
    name: str
    make: Callable[[Job, ReadOptions, MeaningOptions], Source]
    options: dict[str, Any]

    def __post_init__(self) -> None:
        self._with_own(ReadOptions(), MeaningOptions())  # A bad option is refused at once.

    def _with_own(
        self, reading: ReadOptions, meaning: MeaningOptions
    ) -> tuple[ReadOptions, MeaningOptions]:
        own = self.options.items()
        return (
            replace(reading, **{name: value for name, value in own if name in vars(reading)}),
            replace(meaning, **{name: value for name, value in own if name in vars(meaning)}),
        )

    def open(self, job: Job, reading: ReadOptions, meaning: MeaningOptions) -> Source:
        try:
            return self.make(job, *self._with_own(reading, meaning))
        except Unsupported as refusal:
            reason = refusal.command_message
            raise InputError(f"These scores cannot support {self.name}. {reason}") from None


def _normalize(
    inputs: Sequence[object],
    method: Method,
    job: Job,
    reading: ReadOptions,
    meaning: MeaningOptions,
) -> Source:
    source = open_scores(job, inputs, reading, meaning)
    trial = checked_trial(job, source, reading.accept, SIDES)
    normalizer = Normalizations(job, trial).normalizer(method)
    discard(job, trial)
    step = partial(_normalized, normalizer, KeyIndex(hashes_of(trial.subject_ids)))
    normalized = derived(settled_source(trial), f"the {method} of {source.name}", step)
    return replace(normalized, score_type=normalizer.score_type)


def _normalized(
    normalizer: Normalizer, subjects: KeyIndex, batches: Iterator[Batch]
) -> Iterator[Batch]:
    for batch in batches:
        codes = [subjects.places(hashes_of(ids)) for ids in (batch.probe, batch.reference)]
        sample_ids = batch.probe_sample, batch.reference_sample
        samples = [None if ids is None else hashes_of(ids) for ids in sample_ids]
        rows = Comparisons(batch.score, codes[0], codes[1], *samples)
        yield batch._replace(score=normalizer(rows))


def _fuse(
    matchers: Sequence[Sequence[object]], job: Job, reading: ReadOptions, meaning: MeaningOptions
) -> Source:
    return Matchers(job, open_matchers(job, matchers, reading, meaning)).fuse().source

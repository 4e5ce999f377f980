"""How an optional analysis takes part in an audit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from menagerie_scale.analyses import ANALYSES, part, parts
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.engine.groupby import Aggregation, Together
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.scan import Scanned
from menagerie_scale.engine.trial import Trial
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.model import Source
from menagerie_scale.options import AnalysisOptions, Options, ReadOptions
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.measurements import Measurements


class Column(NamedTuple):
    """One more column of the subject table."""

    values: pa.Array
    """By subject's code. `pa.array` makes one from NumPy's."""
    description: str


class Outcome(NamedTuple):
    figures: Any
    """Frozen dataclasses, perhaps in a tuple or a dict. They go into audit.json."""
    columns: Mapping[str, Column] = {}
    findings: Sequence[Finding] = ()


class EarlierAudit(NamedTuple):
    """What the option `baseline` holds, once `results.baseline` has opened it."""

    name: str
    figures: Figures
    column_names: Collection[str]
    column: Callable[[str], pa.ChunkedArray]
    id_bytes: int
    respelled: Callable[[pa.ChunkedArray], pa.ChunkedArray]
    """Turns this audit's ids into those that the earlier one would have stored."""


class Analysis(ABC):
    """One audit's run of an analysis. The audit calls the methods in this order."""

    sample_sides: tuple[str, ...] = ()
    """The sides, "probe" and "reference", whose sample ids its passes read."""
    fmr_targets: Sequence[float] = ()
    """The FMRs at which it needs an operating point."""
    further_columns: Sequence[str] = ()
    """The columns that it reads from `Batch.extra` in the scan, if the scores have them."""
    uses_subject_option = False
    settings: AnalysisOptions
    """The audit's own options."""
    pseudonym: Callable[[str], str] | None = None
    """Under pseudonyms, what hides a name that may hold an id. Typed ids are hidden afterwards."""
    needs: Mapping[str, str] = {}
    """By the name of an analysis that must run too, the message if it is not asked for."""
    outcomes: Mapping[str, Outcome]
    """The outcomes of the analyses that come before it in `ANALYSES`, for `conclude`."""

    def __init__(self, options: Any, reading: ReadOptions) -> None:
        """Take the analysis's own options. Bad ones are refused here, before any score is read."""
        self.options, self.reading = options, reading

    def left_over(self) -> dict[str, Any]:
        """Return what remains of any option that it shares with a later analysis."""
        return {}

    def before_scan(self, job: Job, source: Source) -> Any:  # noqa: B027
        """Return any aggregation of `CodedBatch`es to share the scan, the one pass that has ids."""

    def after_scan(self, scanned: Scanned, aggregated: Any) -> None:  # noqa: B027
        """Take that aggregation's result. The subjects are now known."""

    def measure(self, job: Job, trial: Trial, measurements: Measurements) -> Any:  # noqa: B027
        """Return any aggregation of `RankedBatch`es, for one pass that all the analyses share.

        Any passes that it needs to itself are run here, with `groupby` and `shuffle`.
        """

    @abstractmethod
    def conclude(self, evidence: Evidence, aggregated: Any) -> Outcome:
        """Draw the conclusions from that aggregation's result. The scores are gone by now."""


class Analyses:
    """Runs as one the analyses that the options ask for, and any that have no options."""

    def __init__(
        self,
        keywords: Mapping[str, Any],
        reading: ReadOptions,
        pseudonym: Callable[[str], str] | None = None,
    ) -> None:
        declared = parts("options", Options)
        self.by_name: dict[str, Analysis] = {}
        for name in ANALYSES:
            options = declared.get(name, Options).pick(keywords)
            if name in declared and not options.is_on:
                continue
            analysis = self.by_name[name] = part(name, "analysis", Analysis)(options, reading)
            analysis.settings = AnalysisOptions.pick(keywords)
            analysis.pseudonym = pseudonym
            keywords = {**keywords, **analysis.left_over()}
            for other, message in analysis.needs.items():
                if other not in self.by_name:
                    raise InputError(message)
        self._all = chosen = list(self.by_name.values())
        self.sample_sides = {side for each in chosen for side in each.sample_sides}
        self.fmr_targets = [target for each in chosen for target in each.fmr_targets]
        self.further_columns = tuple(name for each in chosen for name in each.further_columns)
        self.uses_subject_option = any(each.uses_subject_option for each in chosen)

    @property
    def options(self) -> list[Options]:
        return [each.options for each in self._all]

    def before_scan(self, job: Job, source: Source) -> list[Aggregation[Any]]:
        return [each.before_scan(job, source) or Together() for each in self._all]

    def after_scan(self, scanned: Scanned) -> None:
        for analysis, aggregated in zip(self._all, scanned.aggregated, strict=True):
            analysis.after_scan(scanned, aggregated)

    def measure(self, job: Job, trial: Trial, measurements: Measurements) -> Together:
        return Together(
            *(each.measure(job, trial, measurements) or Together() for each in self._all)
        )

    def conclude(self, evidence: Evidence, aggregated: Sequence[Any]) -> dict[str, Outcome]:
        outcomes: dict[str, Outcome] = {}
        for (name, analysis), own in zip(self.by_name.items(), aggregated, strict=True):
            analysis.outcomes = outcomes
            outcomes[name] = analysis.conclude(evidence, own)
        return outcomes

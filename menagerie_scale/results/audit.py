"""A finished audit."""

import os
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from menagerie_scale.analyses.views import views_of
from menagerie_scale.options import ReadOptions, RunOptions, takes_options
from menagerie_scale.report.summary import short_summary, verbose_summary
from menagerie_scale.report.terminal import Summarized
from menagerie_scale.report.view import AuditData, Place, View
from menagerie_scale.report.wording.animals import all_tests
from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.report.wording.table import verdict_words
from menagerie_scale.results import saving
from menagerie_scale.results.finished import FinishedAudit
from menagerie_scale.results.saving import export_csv
from menagerie_scale.runtime.location import Location
from menagerie_scale.text import plural

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd

_READING = tuple(each.name for each in fields(ReadOptions) if each.name != "subject")


class AuditResult(AuditData, Summarized):
    """The figures of audit.json as frozen attributes, and the table of subjects.

    Scores and thresholds are in the input's own units, and "high" and "best" always mean more
    alike. Rates and shares run from 0 to 1. What cannot be computed is None. `help` on a field
    explains its own fields, and `print` gives the summary.

    Attributes
    ----------
    polarity : {"similarity", "distance"}
        Whether higher or lower scores mean more alike.
    alpha : float
        The false-alarm rate of each test.
    counts : RowCounts
        The comparisons of each kind, and the subjects.
    existence : Existence
        The Kruskal-Wallis tests for goats, lambs and wolves.
    quartiles : Quartiles
        The tests for worms, doves, chameleons and phantoms.
    eer : EqualErrorRate
        The equal error rate, with its interval and threshold.
    system_threshold : SystemThreshold
        The rates where each subject's errors are counted: at `threshold`, or else at the EER's.
    operating_points, det : tuple of OperatingPoint, DetCurve
        The rates at each decade of FMR, and the curve between them.
    correlation, concentration : Correlations, Concentration
        How errors follow a subject's mean score, and on how few subjects they fall.
    watch_list : WatchList
        The worst subjects in each role.
    distributions, separation : Distributions, Separation
        The shape of each class, and single numbers such as d'.
    degrees_of_freedom : DegreesOfFreedom or None
        None unless the impostor scores vary and lie within [0, 1].
    identification, sample_effects : Identification or None, SampleEffects or None
        With the options of those names.
    detection_cost, min_cllr : tuple of DetectionCost, float or None
        minDCF at each prior of `dcf`, and minCllr.
    groups : dict of Grouping
        By column of `by`, as its table spells it.
    conditions : dict of Condition
        By column of `by` that belongs to the scores or to `samples`.
    suspects : Suspects
        People who may be enrolled twice, and samples that may be mislabelled.
    baseline : Changes or None
        What has changed since the audit that the option `baseline` names.
    requirements : tuple of Judgement
        What became of each condition in `require`.
    findings : tuple of Finding
        What is odd about the data.
    subjects : pyarrow.Table
        One row a subject. Each column has its description as metadata.
    provenance : Provenance
        What was read, and with which options.
    """

    if TYPE_CHECKING:
        # The figures of the optional analyses are attributes too, under their names.
        def __getattr__(self, analysis: str) -> Any: ...

    def views(self, place: Place | None = None) -> list[View[Any]]:
        return [view for view in views_of(self.figures).values() if place in (None, view.place)]

    def to_dict(self) -> dict[str, Any]:
        """Return the contents of audit.json."""
        return saving.document(self)

    def to_pandas(self) -> "pd.DataFrame":
        """Return the subject table, with the columns of subjects.parquet.

        Examples
        --------
        >>> import menagerie_scale as ms
        >>> result = ms.audit(ms.simulate("scores", subjects=50, rows=5000).folder, quiet=True)
        >>> result.to_pandas()[["subject_id", "genuine_mean", "goat"]].shape
        (50, 3)
        """
        return self.subjects.to_pandas()

    @takes_options(RunOptions, reading=_READING)
    def errors(
        self,
        *sources: object,
        subject: str | int | None = None,
        key: str | os.PathLike[str] | None = None,
        subject_column: str | int | None = None,
        **options: Any,
    ) -> "dd.DataFrame":
        """Read the scores again, and return the errors at the system threshold themselves.

        Parameters
        ----------
        *sources
            By default, the files that the audit recorded. Give them if they were in memory or
            have moved, or if the audit is pseudonymized. Scores that have changed are refused.
        subject : str or int, optional
            Only this subject's errors, in either role.
        key : path, optional
            The key of a pseudonymized audit, which also needs its reading options again. With a
            key, only pseudonyms are returned.
        subject_column : str or int, optional
            What `audit` takes as `subject`.

        Returns
        -------
        dask.dataframe.DataFrame
            `error` ("false_match" or "false_non_match"), the ids of the score table as text, and
            `score`. False matches come first, and each kind from its worst. The rows are kept in
            `scratch` while the frame needs them.

        Examples
        --------
        >>> import menagerie_scale as ms
        >>> result = ms.audit(ms.simulate("scores", subjects=50, rows=5000).folder, quiet=True)
        >>> counts = result.errors().error.value_counts().compute()
        >>> int(counts["false_match"]) == result.system_threshold.false_matches
        True
        """
        from menagerie_scale.results.errors.finding import find_errors  # It loads the engine.

        options["subject"] = subject_column
        return find_errors(FinishedAudit.of(self), sources, subject, key, options).to_dask()

    def to_csv(self, file: str | os.PathLike[str]) -> None:
        """Write the subject table so that a spreadsheet takes no id for a formula."""
        export_csv(self.subjects, Location.of(file))

    def save(self, folder: str | os.PathLike[str], *, report: bool = True) -> None:
        """Write the audit folder, replacing an earlier audit there. `ms.load` reads it back.

        Parameters
        ----------
        folder : path or URL
            It is made if need be, and changes only once every file is whole.
        report : bool
            Whether to write report.html and zoo.png too.
        """
        saving.save(self, Location.of(folder), report=report)

    @property
    def plot(self) -> Any:
        """Matplotlib figures, such as `result.plot.zoo()`."""
        return saving.plots_of(self)

    def styled_summary(self, *, verbose: bool = False, folder: str | None = None) -> str:
        return (verbose_summary if verbose else short_summary)(self, folder)

    def __repr__(self) -> str:
        verdicts = ", ".join(
            f"{animal.name} {verdict_words(test.verdict)}" for animal, test in all_tests(self)
        )
        return (
            f"<AuditResult: {plural(self.counts.rows, 'comparison')} of "
            f"{plural(self.counts.subjects, 'subject')}; EER {rate(self.eer.value)}; {verdicts}>"
        )

    def _repr_html_(self) -> str:
        from menagerie_scale.report.html import notebook_html  # Matplotlib is slow to import.

        return notebook_html(self, self.plot)


Audit = AuditResult | str | os.PathLike[str]


def load(folder: str | os.PathLike[str]) -> AuditResult:
    """Read the audit that `menagerie audit` or `AuditResult.save` wrote.

    Parameters
    ----------
    folder : path or URL
        The audit's folder, or one of its files.

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> ms.audit(ms.simulate("scores", subjects=50, rows=5000).folder).save("audit", report=False)
    >>> ms.load("audit").counts.subjects
    50
    """
    location = saving.audit_folder(folder)
    figures, provenance = saving.load_figures(location)
    with saving.open_subjects(location, figures.counts.subjects) as file:
        table = file.read()
    subjects = saving.nullable_where(table, [True] * table.num_columns)
    return AuditResult(figures, subjects, provenance)

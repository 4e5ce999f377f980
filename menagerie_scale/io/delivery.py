"""The files that the user named, each once, and what is doubtful about them as a whole."""

from collections.abc import Sequence

from menagerie_scale.findings import Finding, settled
from menagerie_scale.io.containers import Gathered, gather
from menagerie_scale.io.copies import likely_copies, without_copies
from menagerie_scale.io.table import Table
from menagerie_scale.io.unread import unread_scores
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime


def gather_distinct(inputs: Sequence[object], options: ReadOptions, runtime: Runtime) -> Gathered:
    gathered = gather(inputs, runtime)
    files, notes = without_copies(gathered.files, options, runtime.scratch)
    return gathered._replace(files=files, findings=gathered.findings + notes)


def check_files(
    gathered: Gathered, opened: Sequence[Table], options: ReadOptions, runtime: Runtime
) -> tuple[Finding, ...]:
    """Return the findings about the files. A doubt stops the run here, before any long reading."""
    findings = (
        *gathered.findings,
        *likely_copies(opened, options),
        *unread_scores(gathered.passed_over, opened, options, runtime.scratch),
    )
    settled(findings, options.accept, gathered.origins[0].name)
    return findings

"""The folder of a comparison."""

import re

from menagerie_scale.errors import InputError
from menagerie_scale.io.folders import Writer, check_writable, publish
from menagerie_scale.io.serial import to_json
from menagerie_scale.results.saving import FIGURES, REPORT
from menagerie_scale.runtime.location import Location
from menagerie_scale.tools.compare.result import ComparisonFigures

COMPARISON = "comparison.json"


def check_destination(folder: Location, *, report: bool) -> None:
    """Refuse now what `save` would refuse after the work."""
    check_writable(folder, [COMPARISON, REPORT] if report else [COMPARISON])
    if folder.fs.exists((folder / FIGURES).path):
        raise InputError(
            f"{folder}: it holds an audit, whose {REPORT} a comparison would replace. "
            "Name another folder with -o."
        )


def save(comparison: ComparisonFigures, folder: Location, *, report: bool) -> None:
    check_destination(folder, report=report)
    files: dict[str, Writer] = {}
    if report:
        from menagerie_scale.tools.compare.report import report_html

        files[REPORT] = lambda stream: stream.write(report_html(comparison).encode())
    files[COMPARISON] = lambda stream: stream.write(to_json(comparison.to_dict()).encode())
    publish(folder, files, superseded=re.compile(re.escape(REPORT)))

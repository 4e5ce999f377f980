"""The result of a command other than `audit`, whose folder holds one JSON file and a report."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Self

from menagerie_scale.io.output.folders import Writer, check_writable, publish
from menagerie_scale.io.output.marks import FORMATS
from menagerie_scale.io.output.serial import from_plain, to_json, to_plain
from menagerie_scale.report.terminal import Blocks, Cut, Summarized, fits, joined, one_screen
from menagerie_scale.report.view import Overview, Section
from menagerie_scale.results.saving import (
    REPORT,
    is_replaceable,
    read_document,
    reading,
    refuse_other_results,
)
from menagerie_scale.runtime.location import Location
from menagerie_scale.version import __version__


class StoredResult(Summarized, ABC):
    """A base for a frozen dataclass, whose fields are the contents of the JSON file."""

    file_name: ClassVar[str]
    """One of `io.output.marks.FORMATS`."""
    format_version: ClassVar[int] = 1
    side_names: ClassVar[tuple[str, ...]] = ()
    """The names of all the files that `side_files` may give."""

    @abstractmethod
    def summary_blocks(self) -> Blocks:
        """Return the verbose summary, as `report.terminal` makes its blocks."""

    @abstractmethod
    def summary_cuts(self) -> Iterable[Cut]:
        """Return how to shorten the summary to one screen, the least loss first."""

    @abstractmethod
    def overview(self) -> Overview:
        """Return the first screen of the report."""

    @abstractmethod
    def sections(self) -> list[Section]:
        """Return the rest of the report."""

    def main_picture(self) -> Any:
        """Return the `Picture`, if any, that a notebook shows under the overview."""
        return None

    def side_files(self) -> dict[str, Writer]:
        """Return the folder's further files. Each must hold `io.output.marks.MARK`."""
        return {}

    def failures(self) -> list[str]:
        """Return the reasons, if any, for which the command ends with status 1."""
        return []

    def to_dict(self) -> dict[str, Any]:
        """Return the contents of the JSON file."""
        header = {"format": FORMATS[self.file_name], "format_version": self.format_version}
        return {**header, "version": __version__, **to_plain(self)}

    @classmethod
    def check_destination(cls, folder: Location, *, report: bool) -> None:
        """Refuse now what `save` would refuse after the work."""
        names = [cls.file_name, REPORT] if report else [cls.file_name]
        check_writable(folder, [*names, *cls.side_names], is_replaceable)
        refuse_other_results(folder, replaceable=[cls.file_name])

    def save(self, folder: str | os.PathLike[str] | Location, *, report: bool = True) -> None:
        """Write the JSON file and report.html, replacing an earlier result of this kind there."""
        folder = folder if isinstance(folder, Location) else Location.of(folder)
        self.check_destination(folder, report=report)
        files = self.side_files()
        if report:
            from menagerie_scale.report.page import render  # A run without a report needs no Jinja.

            top = self.overview()
            page = render(top.title, top.subtitle, self.sections(), "page.html", overview=top)
            files[REPORT] = lambda stream: stream.write(page.encode())
        files[self.file_name] = lambda stream: stream.write(to_json(self.to_dict()).encode())
        publish(folder, files, self._is_outdated, is_replaceable)

    def _is_outdated(self, file: Location) -> bool:
        return file.name in (REPORT, *self.side_names) and is_replaceable(file)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Read back what `save` wrote, given the folder or one of its files."""
        location = Location.of(folder)
        if location.name in (cls.file_name, REPORT):
            location = location.parent
        file = location / cls.file_name
        with reading(file):
            return from_plain(cls, read_document(file, cls.format_version))

    def styled_summary(self, *, verbose: bool = False, folder: str | None = None) -> str:
        blocks = self.summary_blocks()
        whole = joined(blocks.values())
        return whole if verbose or fits(whole) else one_screen(blocks, self.summary_cuts())

    def _repr_html_(self) -> str:
        from menagerie_scale.report.page import fill

        return fill("notebook.html", overview=self.overview(), picture=self.main_picture())

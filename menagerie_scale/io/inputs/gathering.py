"""The files and frames that the user named, each once, and what is doubtful about them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from menagerie_scale.errors import InputError, redact
from menagerie_scale.findings import Finding, settled
from menagerie_scale.io.files import File
from menagerie_scale.io.inputs.copies import likely_copies, without_copies
from menagerie_scale.io.inputs.listing import Listing
from menagerie_scale.io.inputs.unread import unread_scores
from menagerie_scale.io.model import Origin
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.text import plural


def _flattened(inputs: Iterable[Any]) -> Iterator[Any]:
    for item in inputs:
        if isinstance(item, list | tuple):
            yield from _flattened(item)
        else:
            yield item


class Gathered(NamedTuple):
    origins: list[Origin]
    files: list[File]
    frames: list[Table]
    passed_over: list[File]
    findings: list[Finding]


def gather_distinct(inputs: Sequence[object], options: ReadOptions, runtime: Runtime) -> Gathered:
    listing = Listing(runtime.scratch)
    files: dict[str, File] = {}
    origins, repeats, frames = [], [], []
    for origin, item in enumerate(_flattened(inputs)):
        if isinstance(item, str | os.PathLike):
            name = "standard input" if item == "-" else redact(os.fspath(item))
            found = listing.find(item)
        elif hasattr(item, "read") and hasattr(item, "readinto"):
            name, found = "the stream", listing.spooled(item, "the stream")
        else:
            from menagerie_scale.io.formats.frames import open_frame

            frames.append(item if isinstance(item, Table) else open_frame(item))
            frames[-1].origin = origin
            origins.append(Origin(frames[-1].name, None))
            continue
        size = 0
        for file in found:
            if (identity := file.identity) in files:
                repeats.append(file.name)
            else:
                files[identity] = replace(file, origin=origin)
                size += file.size
        origins.append(Origin(name, size, found[0].location if found else None))
    if not origins:
        raise InputError("There is nothing to read. Give a file, folder, glob, URL or table.")
    runtime.require_visible([origin.location for origin in origins if origin.location])
    listing.require_any([*files, *frames], origins[0].name)
    findings = listing.findings
    if repeats:
        message = (
            f"{repeats[0]} is named twice, or also reached by a link, and was read once "
            f"({plural(len(repeats), 'such file')} in all)."
        )
        findings.append(Finding.of("files_named_twice", message))
    unread = {file.identity: file for file in listing.passed_over if file.identity not in files}
    distinct, notes = without_copies(list(files.values()), options, runtime.scratch)
    return Gathered(origins, distinct, frames, list(unread.values()), findings + notes)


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

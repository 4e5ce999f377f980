"""Folders whose files are not all their data: Delta, Iceberg and Hudi tables, and Spark's jobs."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias
from urllib.parse import unquote

from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.files import File
from menagerie_scale.io.output.folders import files_in
from menagerie_scale.runtime.location import Location
from menagerie_scale.text import plural

LiveFiles: TypeAlias = dict[str, dict[str, str | None]]
"""The paths of a table's present files, each with its partition's values."""

_DATA_FILE = re.compile(r"\.(parquet|orc|avro)$|/deletion_vector_[^/]*\.bin$")
_COMMIT = re.compile(r"\d{20}\.json")
# Deletion vectors and column mapping are refused only where a table makes use of them.
_KNOWN_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "vacuumProtocolCheck"}


class Lakes:
    """Looks into each folder above the files once, however many sources lead to it."""

    def __init__(self) -> None:
        self._table_around = cache(self._find_table)
        self._is_unfinished = cache(_is_unfinished)
        self._unfinished: dict[Location, None] = {}
        self._dead: dict[str, None] = {}

    def live(self, files: list[File], named: Location) -> list[File]:
        """Leave out the files that their table no longer holds. `named` is what led to them."""
        kept, tables = [], {}
        for file in files:
            path, folder = file.location.path, _above_partitions(file.location.parent)
            table = self._table_around(folder) if _DATA_FILE.search(path) else None
            if table is None:
                kept.append(file)
                if self._is_unfinished(folder):
                    self._unfinished[folder] = None
                continue
            tables[id(table)] = table
            if path in table:
                kept.append(replace(file, keys=file.keys | table[path]))
            else:
                self._dead[file.name] = None
        expected = {p for table in tables.values() for p in table if p.startswith(f"{named.path}/")}
        if lost := expected - {file.location.path for file in kept}:
            raise InputError(
                f"{Location(named.fs, min(lost))}: the Delta table has lost this file. Copy the "
                "whole table again."
            )
        return kept

    def findings(self) -> list[Finding]:
        findings = []
        if self._dead:
            message = (
                f"The Delta log does not count {plural(len(self._dead), 'file')} as part of the "
                f"table, such as {next(iter(self._dead))}. Only the live files were read."
            )
            findings.append(Finding.of("dead_files", message))
        if self._unfinished:
            message = (
                f"{next(iter(self._unfinished))} has a folder _temporary, so the Spark or Hadoop "
                "job that writes it failed or is still running, and scores may be missing. Let it "
                "finish, or run it again."
            )
            findings.append(Finding.of("unfinished_job", message))
        return findings

    def _find_table(self, folder: Location) -> LiveFiles | None:
        if _exists(folder / "_delta_log"):
            return _delta_files(folder)
        if _exists(folder / ".hoodie"):
            raise _refusal(folder, "a Hudi table", "hudi")
        if folder.name in ("data", "metadata") and _exists(folder.parent / "metadata"):
            versions = _names(folder.parent / "metadata")
            if any(re.search(r"\.metadata\.json(\.gz)?$", name) for name in versions):
                raise _refusal(folder.parent, "an Iceberg table", "iceberg")
        is_top = "/" not in folder.path.strip("/") and (folder.path == "/" or not folder.is_local)
        return None if is_top else self._table_around(folder.parent)


def _above_partitions(folder: Location) -> Location:
    while "=" in folder.name:
        folder = folder.parent
    return folder


def _exists(location: Location) -> bool:
    """A user may be allowed to read the scores and nothing around them."""
    with suppress(PermissionError):
        return location.exists()
    return False


def _names(folder: Location) -> list[str]:
    if not folder.fs.isdir(folder.path):
        return []
    return sorted(file.name for file in files_in(folder))


def _is_unfinished(folder: Location) -> bool:
    drafts = folder / "_temporary"
    if not _exists(drafts):
        return False
    return not (folder / "_SUCCESS").exists() or bool(folder.fs.find(drafts.path))


def _refusal(table: Location, what: str, kind: str) -> InputError:
    return InputError(
        f"{table}: is {what}, whose files may hold rows that were deleted or replaced. Export its "
        "present rows to a new folder outside it, and audit that. For example: "
        f"spark.read.format('{kind}').load('{table}').write.parquet('live')"
    )


def _delta_refusal(table: Location, trait: str) -> InputError:
    return _refusal(table, f"a Delta table with {trait}", "delta")


def _delta_actions(table: Location) -> Iterator[dict[str, Any]]:
    log = table / "_delta_log"
    commits = list(filter(_COMMIT.fullmatch, _names(log)))
    if not commits or int(commits[-1].removesuffix(".json")) != len(commits) - 1:
        raise _delta_refusal(table, "an incomplete list of commits")
    for name in commits:
        try:
            lines = log.fs.cat_file((log / name).path).splitlines()
            yield from (json.loads(line) for line in lines if line.strip())
        except ValueError:
            raise _delta_refusal(table, f"a damaged commit ({name})") from None


def _delta_files(table: Location) -> LiveFiles:
    """Replay the log, as in "Action Reconciliation" of the Delta protocol."""
    live: LiveFiles = {}
    for action in _delta_actions(table):
        protocol = action.get("protocol") or {}
        settings = (action.get("metaData") or {}).get("configuration") or {}
        if unknown := set(protocol.get("readerFeatures") or ()) - _KNOWN_FEATURES:
            raise _delta_refusal(table, f"the feature {min(unknown)}")
        if settings.get("delta.columnMapping.mode", "none") != "none":
            raise _delta_refusal(table, "mapped columns")
        if removed := action.get("remove"):
            live.pop((table / unquote(removed["path"])).path, None)
        if added := action.get("add"):
            if added.get("deletionVector"):
                raise _delta_refusal(table, "deletion vectors")
            if re.match(r"/|\w+:/", added["path"]):
                raise _delta_refusal(table, "files in other places")
            live[(table / unquote(added["path"])).path] = added.get("partitionValues") or {}
    return live

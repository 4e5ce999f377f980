"""From what the user named (files, folders, globs, URLs, standard input) to a list of files."""

import os
import re
import sys
from collections.abc import Iterator, Sized
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from fnmatch import fnmatchcase
from glob import escape, has_magic
from pathlib import Path
from typing import IO, Any

from menagerie_scale.errors import InputError, MenagerieError, redact
from menagerie_scale.findings import Finding
from menagerie_scale.io.files import MANIFEST, File, reading, spool
from menagerie_scale.io.inputs import archives
from menagerie_scale.io.inputs.lakes import Lakes
from menagerie_scale.io.inputs.stamps import noted
from menagerie_scale.io.output.folders import INCOMPLETE
from menagerie_scale.io.output.marks import is_marked
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import naming_outages, retried

_NEVER_SCORES = re.compile(
    r"(?i)^(readme|license|licence)(\.\w+)?$|^thumbs\.db$|^~\$|_\$folder\$$|^\._|^_SUCCESS$"
    r"|^_(common_)?metadata$|\.(md|rst|ya?ml|toml|ini|html?|pdf|png|jpe?g|svg|crc|py|ipynb|sh)$"
)
_RARELY_SCORES = re.compile(r"(?i)\.(json|log)$")
_LOG = re.compile(r"(?i)[^._].*\.log")
_TOOL_FOLDER = re.compile(
    r"\.(git|hg|svn|dvc|venv|cache|snapshots?|ipynb_checkpoints|hoodie|Trash.*|menagerie-.*)"
    r"|__MACOSX|__pycache__|_delta_log|_change_data|_temporary"
)
_BLANKS_AROUND_A_KEY = 1024
_DEEPEST_ARCHIVE = 3
_key: ContextVar[bytes | None] = ContextVar("key", default=None)


@contextmanager
def withholding(key: bytes | None) -> Iterator[None]:
    """Within the block, no file that holds this secret is listed, so no message can quote it."""
    token = _key.set(key)
    try:
        yield
    finally:
        _key.reset(token)


def find_files(source: str | os.PathLike[str], scratch: Location) -> list[File]:
    """Return the files of a side table or a list of ids."""
    listing = Listing(scratch)
    files = listing.find(source)
    listing.require_any(files, redact(os.fspath(source)))
    return files


class Listing:
    """Finds the files of any number of sources, and remembers what it left out."""

    def __init__(self, scratch: Location) -> None:
        self.passed_over: list[File] = []
        """Left out for their name or place alone, so they may yet hold scores."""
        self._scratch = scratch
        self._lakes = Lakes()
        self._has_met_key = False

    @property
    def findings(self) -> list[Finding]:
        findings = self._lakes.findings()
        if self._has_met_key:
            message = (
                "The key of the pseudonyms lies among the sources, and was not read as scores. "
                "Keep it elsewhere, so that it is not handed on with them."
            )
            findings.insert(0, Finding.of("key_among_sources", message))
        return findings

    def find(self, source: str | os.PathLike[str]) -> list[File]:
        """Return the files in order. There are none if all are the key, or dead in their table."""
        source = os.fspath(source)
        if source == "-":
            return self.spooled(sys.stdin.buffer, "standard input")
        if not source.strip():
            raise InputError("A source's name is empty. Give a file, folder, glob or URL.")
        location, name = Location.of(source), redact(source)
        if location.is_local and _is_pipe(location.path):
            with reading(name), open(location.path, "rb") as stream:
                return self.spooled(stream, name)
        return self._found(location, name)

    def spooled(self, stream: IO[bytes], name: str) -> list[File]:
        files = self._without_key([spool(stream, name, self._scratch)])
        return [inner for file in files for inner in self._unpacked(file)]

    def _found(self, location: Location, name: str, depth: int = 0) -> list[File]:
        try:
            if member := _in_archive(location, name):
                return self._unpacked(*member, depth=depth)
            files = self._live_files(location, name, len(self.passed_over))
        except MenagerieError:
            raise
        except Exception as error:  # Each remote file system has errors of its own.
            raise InputError(
                f"{name}: cannot be reached ({error}). Check the URL and keys."
            ) from None
        found = []
        for file in sorted(self._without_key(files), key=lambda f: _natural_order(f.location.path)):
            noted(file)
            # To look into every file of a folder would take long on a remote store.
            is_named = file.location == location and not name.endswith(".parquet")
            if is_named or archives.ENDING.search(file.location.name):
                found += self._unpacked(file, depth=depth)
            else:
                found.append(file)
        return found

    def _unpacked(self, file: File, member: str = "", depth: int = 0) -> list[File]:
        """Return an archive's files, named as if it were their folder. Any other file is kept."""
        folder = archives.unpack(file, self._scratch) if depth < _DEEPEST_ARCHIVE else None
        if folder is None and member:
            raise InputError(f"{file.name}: is no zip or tar archive. Check the name.")
        if folder is None:
            return [file]

        def renamed(inner: File) -> File:
            name = inner.name.replace(str(folder), file.name)
            return replace(inner, name=name, keys=file.keys | inner.keys)

        inside = folder / member if member else folder
        try:
            files = self._found(inside, str(inside), depth + 1)
        except InputError as error:
            raise InputError(error.command_message.replace(str(folder), file.name)) from None
        for at, inner in enumerate(self.passed_over):
            if inner.name.startswith(str(folder)):
                self.passed_over[at] = renamed(inner)
        return list(map(renamed, files))

    @retried
    def _live_files(self, location: Location, name: str, passed_before: int) -> list[File]:
        del self.passed_over[passed_before:]  # An outage may have cut an earlier attempt short.
        with reading(name):
            files = self._listed(location, name)
            if not files:
                files, others = logs_and_others(self.passed_over[passed_before:])
                self.passed_over[passed_before:] = others
            if not files:
                raise InputError(
                    f"{name}: holds no score files. Check the name. Hidden files are read only "
                    "if they are named."
                )
            if "http" in location.fs.protocol:
                return files
            _refuse_unfinished(files)
            return self._lakes.live(files, location)

    def require_any(self, kept: Sized, name: str) -> None:
        if not kept:
            reasons = " ".join(finding.message for finding in self.findings)
            raise InputError(f"{name}: nothing is left to read. {reasons}")

    def _without_key(self, files: list[File]) -> list[File]:
        kept = [file for file in files if not _is_key(file)]
        self._has_met_key |= len(kept) < len(files)
        return kept

    def _listed(self, location: Location, name: str) -> list[File]:
        fs, path = location.fs, location.path
        if not has_magic(path) or fs.exists(path):
            info = fs.info(path)
            if info["type"] == "directory":
                return self._chosen(location, dict(_walk(location)))
            return [File.at(location, info, name)]
        named_folder = Location(fs, _named_folder(location))
        pattern = path[len(named_folder.path) :]
        if location.is_local:
            matches = dict(_glob(named_folder.path, pattern[1:].split("/")))
        else:
            matches = fs.glob(escape(named_folder.path) + pattern, detail=True)
        found: dict[str, Any] = {}
        asked_for = set()
        for match, info in matches.items():
            inner_path = match[len(named_folder.path) :]
            if _is_of_a_tool(inner_path):
                continue
            if info["type"] == "directory":
                found.update(_walk(Location(fs, match), _is_hidden(inner_path)))
            else:
                found[match] = info
                if not path.endswith("*"):
                    asked_for.add(match)
        return self._chosen(named_folder, found, frozenset(asked_for))

    def _chosen(
        self, folder: Location, found: dict[str, Any], asked_for: frozenset[str] = frozenset()
    ) -> list[File]:
        """Choose among the files below a folder. Those `asked_for` may have any ending."""
        # By default an audit is written to the current folder, which may be the one audited.
        reports = (Location(folder.fs, path) for path in found if path.endswith("/audit.json"))
        audits = {report.parent.path for report in reports if _is_ours(report)}
        files = []
        for path, info in found.items():
            location, inner_path = Location(folder.fs, path), path[len(folder.path) :]
            parent, _, name = path.rpartition("/")
            if _is_of_a_tool(inner_path):
                continue
            if name in (INCOMPLETE, MANIFEST) and not _is_hidden(parent[len(folder.path) :]):
                _require_parts(location, found)
            if not name or (_NEVER_SCORES.search(name) and path not in asked_for):
                continue
            if parent in audits and _is_ours(location):
                continue
            is_unlikely = _RARELY_SCORES.search(name) or parent in audits - {folder.path}
            if _is_hidden(inner_path) or (is_unlikely and path not in asked_for):
                # An editor's lock is a hidden link to nothing.
                with suppress(InputError):
                    if not _is_key(file := File.at(location, info)):
                        self.passed_over.append(file)
            else:
                files.append(File.at(location, info))
        return files


def logs_and_others(passed_over: list[File]) -> tuple[list[File], list[File]]:
    """Where there is nothing else to read, the logs must be what is meant."""
    logs = [file for file in passed_over if _LOG.fullmatch(file.location.name)]
    return logs, [file for file in passed_over if not _LOG.fullmatch(file.location.name)]


def _in_archive(location: Location, name: str) -> tuple[File, str] | None:
    """Split a path such as scores.zip/dev.txt into the archive and the path within."""
    for ending in archives.ENDING.finditer(location.path):
        archive = Location(location.fs, location.path[: ending.end()])
        member = location.path[ending.end() :]
        if member and archive.is_file():
            return noted(File.at(archive, name=name.removesuffix(member))), member[1:]
    return None


def _named_folder(pattern: Location) -> str:
    """Return the folders before the pattern. A folder that is called `run[1]` is one of them."""
    names = pattern.path.split("/")[:-1]
    for depth, name in enumerate(names):
        if has_magic(name) and not pattern.fs.exists("/".join(names[: depth + 1])):
            return "/".join(names[:depth])
    return "/".join(names)


@retried
def _is_key(file: File) -> bool:
    key = _key.get()
    if key is None or not len(key) <= file.size <= len(key) + _BLANKS_AROUND_A_KEY:
        return False
    return file.start(file.size).strip() == key


def _is_ours(file: Location) -> bool:
    with suppress(OSError), naming_outages(file):
        return is_marked(file)
    return False


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _is_of_a_tool(relative_path: str) -> bool:
    return any(map(_TOOL_FOLDER.fullmatch, relative_path.split("/")))


def _is_hidden(relative_path: str) -> bool:
    return any(part.startswith(("_", ".")) and "=" not in part for part in relative_path.split("/"))


def _natural_order(path: str) -> list[str | int]:
    """Put part.2 before part.10: the rows of a matrix are matched to its ids by position."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"(\d+)", path))]


def _entries(folder: str, is_hidden: bool) -> list[os.DirEntry[str]]:
    """List a local folder. fsspec would pass over links, and folders that it may not read."""
    with reading(folder):
        try:
            return list(os.scandir(folder or "/"))
        except PermissionError:
            if is_hidden or folder.endswith("/lost+found"):
                return []
            raise


def _leads_back(entry: os.DirEntry[str]) -> bool:
    """Whether it is a link to a folder that the path to it has already passed through."""
    if not entry.is_symlink():
        return False
    return any(os.path.samefile(entry.path, above) for above in Path(entry.path).parents)


def _walk(folder: Location, is_hidden: bool = False) -> Iterator[tuple[str, dict[str, Any]]]:
    if not folder.is_local:
        yield from folder.fs.find(folder.path, detail=True).items()
        return
    for entry in _entries(folder.path, is_hidden):
        if not entry.is_dir():
            yield (folder / entry.name).path, {}
        elif not _TOOL_FOLDER.fullmatch(entry.name) and not _leads_back(entry):
            yield from _walk(folder / entry.name, is_hidden or _is_hidden(entry.name))


def _glob(folder: str, patterns: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Match a local path one name at a time."""
    pattern, *rest = patterns
    if pattern == "**" and rest:
        yield from _glob(folder, rest)
    for entry in _entries(folder, _is_hidden(os.path.basename(folder))):
        path = f"{folder}/{entry.name}"
        if not fnmatchcase(entry.name, pattern) or _TOOL_FOLDER.fullmatch(entry.name):
            continue
        if not rest:
            yield path, {"type": "directory" if entry.is_dir() else "file"}
        elif entry.is_dir() and not _leads_back(entry):
            yield from _glob(path, patterns if pattern == "**" else rest)
        elif entry.is_symlink() and "." not in entry.name:
            with reading(path):
                entry.stat()  # A broken link may stand for a folder that is not mounted.


def _require_parts(marker: Location, found: dict[str, Any]) -> None:
    folder = marker.parent
    if marker.name == INCOMPLETE:
        raise _unfinished(folder)
    inside = (path[len(folder.path) :] for path in found if path.startswith(f"{folder.path}/"))
    if all(map(_is_hidden, inside)):
        raise InputError(
            f"{folder}: the dataset has lost all its parts. Import the scores again, or copy the "
            "whole folder again."
        )


def _refuse_unfinished(files: list[File]) -> None:
    for folder in {file.location.parent for file in files}:
        if (folder / INCOMPLETE).is_file():
            raise _unfinished(folder)


def _unfinished(folder: Location) -> InputError:
    return InputError(
        f"{folder}: is incomplete, since the command that writes it was interrupted or is still "
        "running. Let it finish, or run it again."
    )

"""Kaldi's vectors: an ark file of them, or an scp file that says where in ark files they lie.

The libraries for these files run the commands that an entry names, unpickle, or take a file that
is cut short for a whole one. So the one kind of entry that an audit needs is read here.
"""

import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import PurePosixPath
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import from_bytes
from menagerie_scale.io.files import File, reading
from menagerie_scale.io.formats import npy
from menagerie_scale.io.formats.arrays import ArrayTable
from menagerie_scale.io.inputs.stamps import noted
from menagerie_scale.io.table import Table
from menagerie_scale.io.text.lines import TextFile
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location

_ARK = re.compile(rb"[^\0-\x20]+ (\0B[A-Z\x04]|PKL\x80| ?\[( [-+\d.e]+ |\s*\n))")
_SCP = re.compile(rb"\S+[ \t]+\S+\.ark:\d+\s")
_KEY = re.compile(rb"\s*([^\0-\x20]+) ")
_PLACE = re.compile(r"(?P<key>\S+)\s+(?P<path>[^|]+?)(:(?P<offset>\d+))?")
_BINARY = re.compile(rb"\0B([FD])(?:V |M \x04\x01\0\0\0)\x04(....)", re.DOTALL)
"""A vector, or a matrix of one row, with its length."""
_TEXT = re.compile(rb"\s*\[\s*([^\]\n]+)\]")
_LONGEST_KEY = 1024
_LONGEST_TEXT = 1 << 22

Entries = Iterator[tuple[bytes, NDArray[Any]]]


def recognises(file: File, start: bytes) -> bool:
    return bool(_ARK.match(start) or _SCP.match(start)) or file.name.endswith(".scp")


def open_table(file: File, options: ReadOptions, scratch: Location) -> Table:
    entries = _in_ark(file) if _ARK.match(file.start(_LONGEST_KEY)) else _in_scp(file, options)
    keys: list[bytes] = []

    def rows() -> Iterator[NDArray[Any]]:
        first = None
        for key, vector in entries:
            first = vector if first is None else first
            if len(vector) != len(first):
                raise InputError(
                    f"{file.name}: {key.decode(errors='replace')!r} has {len(vector)} numbers, and "
                    f"the first vector {len(first)}. Give vectors of one model."
                )
            keys.append(key)
            yield vector.astype(first.dtype)[None]

    vectors = npy.stored(rows(), scratch)
    if not keys:
        raise InputError(f"{file.name}: lists no vectors. Write it again, or leave it out.")
    arrays = {"utterance": from_bytes(keys), "vector": vectors}
    return ArrayTable(name=file.name, kind="Kaldi vectors", arrays=arrays, layout="embeddings")


def _in_ark(file: File) -> Entries:
    with reading(file.name), file.open(sequential=True) as raw:
        stream = io.BufferedReader(raw)
        while (head := stream.read(_LONGEST_KEY)).strip():
            if not (key := _KEY.match(head)):
                raise _no_vector(file, stream.tell() - len(head))
            yield key[1], _vector(file, stream, stream.tell() - len(head) + key.end())


def _vector(file: File, stream: IO[bytes], offset: int) -> NDArray[Any]:
    """Read the entry at an offset, and leave the stream at its end."""
    stream.seek(offset)
    if header := _BINARY.match(stream.read(16)):
        dtype = np.dtype("<f4" if header[1] == b"F" else "<f8")
        size = int.from_bytes(header[2], "little") * dtype.itemsize
        if 0 < size <= file.size - stream.seek(offset + header.end()):
            return np.frombuffer(stream.read(size), dtype)
    stream.seek(offset)
    text = stream.readline(_LONGEST_TEXT)
    if text.strip() == b"[":  # A matrix starts its first row on the next line.
        text += stream.readline(_LONGEST_TEXT)
    if (numbers := _TEXT.fullmatch(text.rstrip())) and numbers[1].strip():
        with suppress(ValueError):
            return np.array(numbers[1].split(), np.float32)
    raise _no_vector(file, offset)


def _no_vector(file: File, offset: int) -> InputError:
    return InputError(
        f"{file.name}, byte {offset:,}: there is no whole vector here. The file is cut short, or "
        "holds frames of features, audio or pickles, which are never read. Give one plain vector "
        "for each sample, as `copy-vector` writes."
    )


def _in_scp(file: File, options: ReadOptions) -> Entries:
    places = []
    for number, line in enumerate(TextFile.of(file, options.encoding).lines(), 1):
        if place := _PLACE.fullmatch(line.strip()):
            places.append((place["path"], place["key"].encode(), int(place["offset"] or 0)))
        elif line.strip():
            raise InputError(
                f"{file.name}, line {number}: is not an id and a place such as xvector.ark:17. A "
                "command is never run: save its vectors in an ark file, and name that."
            )
    paths = dict.fromkeys(path for path, _, _ in places)
    names = Counter(PurePosixPath(path).name for path in paths)
    arks = {path: _named_file(file, path, names[PurePosixPath(path).name] == 1) for path in paths}
    # The vectors keep the order of the lines, since --probe-ids goes by position.
    for path, run in groupby(places, itemgetter(0)):
        ark, own_places = arks[path], list(run)
        with reading(ark.name), ark.open(sequential=len(own_places) > 1) as raw:
            stream = io.BufferedReader(raw)
            for _, key, offset in own_places:
                yield key, _vector(ark, stream, offset)


def _named_file(scp: File, path: str, has_own_name: bool) -> File:
    """A relative path starts where the recipe ran, which is usually a folder above the scp file.

    After a move or a download, the ark file is likeliest to lie beside it. But that one file
    cannot stand for two of one name, such as train/x.ark and test/x.ark.
    """
    folders = PurePosixPath(scp.location.path).parents
    paths = [str(folder / path) for folder in folders]
    if scp.location.is_local:
        paths.append(os.path.abspath(path))
    else:
        paths = [each for each in paths if each.startswith(f"{folders[-2]}/")]  # In its bucket.
    if has_own_name:
        paths.append(str(folders[0] / PurePosixPath(path).name))
    for candidate in paths:
        if (location := Location(scp.location.fs, candidate)).is_file():
            return noted(File.at(location))
    place = "beside it" if has_own_name else "back"
    raise InputError(
        f"{scp.name}: it names {path!r}, and there is no such file. Put that {place}, or name "
        "the ark files themselves."
    )

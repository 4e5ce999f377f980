"""A text file as blocks of whole lines in UTF-8, however it is compressed and encoded."""

import codecs
import lzma
import re
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.files import File, reading

LONGEST_LINE = 64 << 20
_HEAD_BYTES = 64 << 10
_COMPRESSED = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<xz>\xfd7zXZ)"
    rb"|(?P<bz2>BZh.(?:1AY&SY|\x17rE8P\x90))"
)
TAR = rb".{257}ustar(\0|  \0)"
_UNPACKED_ONLY = {
    TAR + rb"|PK\x03\x04|7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": "an archive",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy file",
    rb"PAR1\x15": "a Parquet file",
    rb"[!-~]+ \0B[A-Z\x04]": "a Kaldi archive",
}
"""Formats with readers of their own, which reach this one only if they are compressed."""
_OTHER_FORMATS = {
    rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"[^"\n]*"\s*:': "JSON",
    rb"(\xef\xbb\xbf)?\s*(<\?xml|<biometric-signature-set)": "XML",
    rb"ARROW1\0|FEA1.{0,4}\0|\xff\xff\xff\xff..\0\0": "a Feather or Arrow file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb'.{4}\0{4}\{"': "a safetensors file",
    rb".{12}[\0\x01]{4}(.\0{3}|\0{3}.)[A-Za-z]\w*\0": "a MATLAB file of version 4",
    rb"SQLite format 3\0": "an SQLite database",
    rb".{8}DUCK[^\0]?\0": "a DuckDB database",
    rb"Obj\x01": "an Avro file",
    rb"ORC[\0-\x1f]": "an ORC file",
    rb"CDF[\x01\x02\x05]": "a NetCDF file",
    rb"RD[AX]\d\n|X\n\0\0\0": "an R data file",
    rb"\$FL[23]@|<stata_dta>": "an SPSS or Stata file",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|\xff\xa0\xff": "a picture",
    rb"RIFF.{4}(WAVE|AVI |WEBP)|fLaC|OggS\0|NIST_1A|.{4}ftyp": "a recording or picture",
}


@dataclass(frozen=True)
class TextFile:
    """A file whose offsets count the bytes of its text, once that is unpacked and in UTF-8."""

    file: File
    encoding: str
    compression: str | None
    ends_lines_with_cr: bool = False
    line_word: str = "line"

    @classmethod
    def of(cls, file: File, encoding: str) -> "TextFile":
        text = cls(file, codecs.lookup(encoding).name.removesuffix("-sig"), _compression(file))
        with closing(text._pieces(0, _HEAD_BYTES)) as pieces:
            head = next(pieces, b"")
        _refuse_other_formats(file.name, head)
        text._refuse_zeros(0, head)
        return replace(text, ends_lines_with_cr=b"\r" in head[:-1] and b"\n" not in head)

    @property
    def can_seek(self) -> bool:
        return self.compression is None and self.encoding == "utf-8"

    def place(self, offset: int, lines_on: int = 0) -> str:
        """Lines are counted only when a message needs one, so that ranges can be read apart."""
        line = 1 + lines_on
        with closing(self._pieces(0, 4 << 20)) as pieces:
            while offset > 0 and (piece := next(pieces, b"")):
                line += piece.count(b"\n", 0, offset)
                offset -= len(piece)
        return f"{self.file.name}, {self.line_word} {line}"

    def blocks(
        self, size: int, start: int = 0, stop: int | None = None, *, keep_quotes_whole: bool = False
    ) -> Generator[tuple[int, bytes]]:
        """The lines that begin from `start` and before `stop`, each block with its offset."""
        offset = max(start - 1, 0)
        within_line = start > 0
        with closing(self._whole_lines(offset, size, keep_quotes_whole)) as blocks:
            for block in blocks:
                first = (block.find(b"\n") + 1 or len(block)) if within_line else 0
                last = len(block)
                is_last = stop is not None and offset + last >= stop
                if stop is not None and is_last:
                    last = block.find(b"\n", stop - offset - 1) + 1 or last
                if first < last:
                    yield offset + first, self._checked(offset + first, block[first:last])
                if is_last:
                    if not self.file.location.is_s3:  # There a stream keeps to one version.
                        self.file.require_unchanged()
                    return
                offset += len(block)
                within_line = False

    def lines(self) -> list[str]:
        """Read a small file whole. Blanks at the end of a line and byte-order marks are dropped."""
        text = b"".join(block for _, block in self.blocks(1 << 20)).decode()
        return [line.removeprefix("\ufeff").rstrip(" \r") for line in text.split("\n")]

    def _whole_lines(self, offset: int, size: int, keep_quotes_whole: bool) -> Generator[bytes]:
        waiting: list[bytes | memoryview] = []
        length = quotes = 0
        pieces = self._pieces(offset, size)
        with closing(pieces if self.can_seek else _read_ahead(pieces)) as pieces:
            for piece in pieces:
                end = piece.rfind(b"\n") + 1
                if keep_quotes_whole:
                    end = _end_outside_quotes(piece, end, quotes)
                    quotes += piece.count(b'"')
                if length + (piece.find(b"\n") if end else len(piece)) > LONGEST_LINE:
                    raise InputError(
                        f"{self.place(offset)}: the line is longer than the limit of "
                        f"{LONGEST_LINE >> 20} MiB. Check its quotes and line ends, or use Parquet."
                    )
                if end:
                    yield b"".join([*waiting, memoryview(piece)[:end]])
                    offset += length + end
                    waiting, length = [], 0
                waiting.append(piece[end:])
                length += len(piece) - end
        if length:
            yield b"".join(waiting)

    def _refuse_zeros(self, offset: int, block: bytes) -> None:
        if (at := block.find(0)) >= 0:
            raise InputError(
                f"{self.place(offset + at)}: a zero byte shows that this is not {self.encoding} "
                "text, or is damaged. If it is UTF-16, give --encoding utf-16; otherwise save it "
                "as CSV or Parquet."
            )

    def _checked(self, offset: int, block: bytes) -> bytes:
        self._refuse_zeros(offset, block)
        try:
            if not block.isascii():
                block.decode()
        except UnicodeDecodeError as error:
            raise self._undecodable(self.place(offset + error.start), error) from None
        return block

    def _undecodable(self, place: str, error: UnicodeDecodeError) -> InputError:
        return InputError(
            f"{place}: the byte 0x{error.object[error.start]:02x} is not {self.encoding} text. "
            "Name the encoding with --encoding (often cp1252 or utf-16), or save it as UTF-8."
        )

    def _pieces(self, offset: int, size: int) -> Generator[bytes]:
        with closing(self._stored(offset if self.can_seek else 0, size)) as stored:
            skip = 0 if self.can_seek else offset
            for piece in stored if self.encoding == "utf-8" else self._recoded(stored):
                if skip < len(piece):
                    yield (piece.replace(b"\r", b"\n") if self.ends_lines_with_cr else piece)[skip:]
                skip = max(skip - len(piece), 0)

    def _recoded(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        lines = 1
        try:
            for piece in pieces:
                text = decoder.decode(piece)
                yield text.encode()
                lines += text.count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            lines += error.object[: error.start].decode(self.encoding, "replace").count("\n")
            raise self._undecodable(f"{self.file.name}, line {lines}", error) from None
        except UnicodeError as error:
            raise InputError(f"{self.file.name}, line 1: {error}. Check --encoding.") from None

    def _stored(self, offset: int, size: int) -> Generator[bytes]:
        with reading(self.file.name), self.file.open(sequential=not self.can_seek) as stream:
            stream.seek(offset)
            if self.compression == "xz":
                yield from _xz_pieces(stream, size)
                return
            if self.compression is not None:
                stream = pa.CompressedInputStream(stream, self.compression)
            while piece := stream.read(size):
                yield piece


def _refuse_other_formats(name: str, head: bytes) -> None:
    formats = _UNPACKED_ONLY | _OTHER_FORMATS
    start = next((start for start in formats if re.match(start, head, re.DOTALL)), None)
    if start is None and not _is_binary(head):
        return
    kind = "binary data of an unknown kind" if start is None else formats[start]
    step = "unpack it" if start in _UNPACKED_ONLY else "save them as CSV or Parquet"
    raise InputError(
        f"{name}: is {kind}, which cannot be read as it is. If it holds data for the audit, "
        f"{step}. Then move it out of the sources."
    )


def _is_binary(head: bytes) -> bool:
    """Text in UTF-16 has zero bytes too, but most of its other bytes are plain characters."""
    if b"\0" not in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    others = head.replace(b"\0", b"")
    return len(re.findall(rb"[\t\n\r -~]", others)) <= 0.7 * len(others)


def _compression(file: File) -> str | None:
    magic = _COMPRESSED.match(file.start(16))
    return magic.lastgroup if magic else None


def unpacked(file: File, size: int) -> Generator[bytes]:
    """Yield the bytes of any file, compressed or not."""
    return TextFile(file, "utf-8", _compression(file))._stored(0, size)


def _xz_pieces(stream: Any, size: int) -> Iterator[bytes]:
    """`LZMAFile` would stop in silence at the padding between streams, or at a damaged one."""
    decoder = lzma.LZMADecompressor(lzma.FORMAT_XZ)
    piece = b""
    while True:
        packed = b""
        if decoder.eof:
            packed = decoder.unused_data.lstrip(b"\0")
            while not packed and (more := stream.read(_HEAD_BYTES)):
                packed = more.lstrip(b"\0")
            if not packed:
                break
            decoder = lzma.LZMADecompressor(lzma.FORMAT_XZ)
        elif decoder.needs_input and not (packed := stream.read(size)):
            raise EOFError("the xz stream ends early")
        piece += decoder.decompress(packed, size - len(piece))
        if len(piece) == size:
            yield piece
            piece = b""
    if piece:
        yield piece


def _end_outside_quotes(piece: bytes, end: int, earlier_quotes: int) -> int:
    """Step back from a line end to the last one that has an even number of quotes before it."""
    quotes = earlier_quotes + piece.count(b'"', 0, end)
    while end and quotes % 2:
        line_start = piece.rfind(b"\n", 0, end - 1) + 1
        quotes -= piece.count(b'"', line_start, end)
        end = line_start
    return end


def _read_ahead(pieces: Generator[bytes]) -> Generator[bytes]:
    """A compressed file is one partition, but it can be unpacked while it is being parsed."""
    with closing(pieces), ThreadPoolExecutor(1) as pool:
        piece = next(pieces, b"")
        while piece:
            coming = pool.submit(next, pieces, b"")
            yield piece
            piece = coming.result()

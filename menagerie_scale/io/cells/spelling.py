"""One spelling for each id, so that a subject is not split in two by how a file was written."""

import re
import string
import unicodedata
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.io.arrow import from_strings, map_strings, text_buffers, text_bytes

# Soft hyphens, spaces without width, marks of direction, joiners and byte-order marks. An override
# of direction changes how an id looks, so it stays.
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202c\u2060-\u2069\ufeff]")
_UNBREAKABLE_SPACE = re.compile("[\u00a0\u2007\u202f]")
# Excel's ="007" keeps the zeros of a number.
_QUOTED = re.compile(r"""=?"([^"]*)"|'([^']*)'|\u201c(.*)\u201d|\u2018(.*)\u2019""")
# How those characters and the quotes begin in UTF-8.
_ODD_STARTS = (b'"', b"'", b"\xc2\xa0", b"\xc2\xad", b"\xe2\x80", b"\xe2\x81", b"\xef\xbb")
_FIRST_ACCENT = 0xCC
"""Text whose bytes are all below this has no accent that could be composed."""
_WHOLE_FLOAT = r"^(0|-?[1-9]\d*)[.,]0$"
_LEADING_ZEROS = r"(^|\D)0+(\d)"
# All bytes but those of punctuation and blanks. Unicode's dashes begin with 0xE2.
_NOT_MARKS = (string.ascii_letters + string.digits).encode() + bytes(set(range(128, 256)) - {0xE2})
_WRAPPERS = (
    r"^(?:tensor|array|uuid|decimal|objectid|(?:np|numpy)\.\w+)\((.+?)(?:, \w+=.*)?\)$",
    r"^[\[({]+(.+?),?[\])}]+$",
    r"""^[bu]?['"](.+)['"]$""",
)
_NUMBER = re.compile(r"-?[1-9]\d{0,2}([, ']\d{3})+|-?\d([.,]\d*e\+?|e\+)\d\d?")
"""With thousands or an exponent. A bare 1e5 may be hexadecimal."""
_PUNCTUATION = (
    (r"^(-?\d+)[.,]0+$", r"\1"),
    (r"^(\w{8})-(\w{4})-(\w{4})-(\w{4})-(\w{12})$", r"\1\2\3\4\5"),
    (r"([\pL\pM\pN])[\pP\pZ]+", r"\1_"),
    # A separator stays only between digits, since 1_11 is not 11_1.
    (r"([\pL\pM])_", r"\1"),
    (r"([\pL\pM\pN])_(\pL|$)", r"\1\2"),
)
NULL_IDS = ("NULL", "null", "\\N", "None", "nan", "NaN", "NA", "<NA>", "N/A", "n/a", "#N/A")
"""What databases, pandas, R and Excel write for a missing value."""


def plain_text(ids: pa.Array) -> pa.Array:
    """Compose accents (NFC), and drop invisible characters and quotes around an id."""
    content = text_bytes(ids)
    # As signed bytes, quotes and all that is not ASCII lie at or below the apostrophe.
    if content.view(np.int8).min(initial=127) > ord("'"):
        return ids
    raw = content.tobytes()
    is_composed = content.max() < _FIRST_ACCENT or unicodedata.is_normalized("NFC", raw.decode())
    # A search for one byte is many times faster than a search for two.
    if is_composed and not any(start[0] in raw and start in raw for start in _ODD_STARTS):
        return ids
    return map_strings(_plain, ids)


def _plain(text: str) -> str:
    text = _UNBREAKABLE_SPACE.sub(" ", _INVISIBLE.sub("", text)).strip()
    if quoted := _QUOTED.fullmatch(text):
        text = "".join(quoted.groups("")).strip()
    return unicodedata.normalize("NFC", text)


def whole_numbers(ids: pa.Array) -> pa.Array:
    """Turn 7.0, as pandas writes an integer beside a gap, into 7. But 7.10 is not 7.1."""
    if pa.types.is_integer(ids.type) or not _has_one_decimal(ids):
        return ids
    return pc.replace_substring_regex(ids, _WHOLE_FLOAT, r"\1")


def _has_one_decimal(ids: pa.Array) -> bool:
    """Whether any id may have a decimal mark before its last character."""
    ends, content = text_buffers(ids)
    if text_bytes(ids).min(initial=255) > ord("."):
        return False
    marks = content.take(ends[1:] - 2, mode="clip")
    return bool(((marks == ord(".")) | (marks == ord(","))).any())


def loosened(ids: pa.Array) -> pa.Array:
    """Drop wrappers, the notation of numbers, punctuation, case and zeros, as --loose-ids does."""
    if pa.types.is_integer(ids.type):
        return ids
    plain = pc.utf8_lower(ids)
    if marks := _marks(plain):
        if any(mark in marks for mark in b"([{'\""):
            for wrapper in _WRAPPERS:
                plain = _replaced(plain, wrapper, r"\1")
        if pc.match_substring_regex(plain, f"^({_NUMBER.pattern})$").true_count:
            plain = map_strings(_in_digits, plain)
        for pattern, kept in _PUNCTUATION:
            plain = _replaced(plain, pattern, kept)
    # The doubt about a missing id must quote it as it is written.
    is_null = pc.is_in(ids, from_strings(list(NULL_IDS)))
    return pc.if_else(is_null, ids, without_leading_zeros(plain))


def without_leading_zeros(ids: pa.Array) -> pa.Array:
    return _replaced(ids, _LEADING_ZEROS, r"\1\2")


def are_punctuated_alike(ids: pa.Array) -> bool:
    return _marks(ids) == _marks(ids[:1]) * len(ids)


def _marks(ids: pa.Array) -> bytes:
    return text_bytes(ids).tobytes().translate(None, _NOT_MARKS)


def _replaced(ids: pa.Array, pattern: str, kept: str) -> pa.Array:
    if pc.match_substring_regex(ids, pattern).true_count:
        return pc.replace_substring_regex(ids, pattern, kept)
    return ids


def _in_digits(text: str) -> str:
    if not _NUMBER.fullmatch(text):
        return text
    if "e" not in text:
        return re.sub("[, ']", "", text)
    number = Decimal(text.replace(",", "."))
    return str(int(number)) if number == int(number) else text


def as_subjects(ids: pa.Array, *, loose: bool) -> pa.Array:
    """Spell the trimmed ids of a side table or a lookup as an audit spells its subjects."""
    ids = whole_numbers(plain_text(ids))
    return loosened(ids) if loose else ids

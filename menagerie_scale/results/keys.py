"""The secret of --pseudonymize, and the names that it gives."""

import hmac
import os
from collections.abc import Callable
from pathlib import Path

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import from_strings
from menagerie_scale.io.cells.spelling import as_subjects
from menagerie_scale.io.output.provenance import Provenance

Namer = Callable[[str], str]

_SHORTEST_KEY = 16
_LONGEST_KEY = 1 << 16
_HASH_BYTES = 10
"""Two of ten million subjects share a pseudonym under one key in 2e10."""


def read_key(keyfile: str | os.PathLike[str]) -> bytes:
    """Blanks around the key are dropped, so that an editor's last newline changes nothing."""
    remedy = "Make a key with `openssl rand -hex 32 > KEYFILE`, and keep it secret."
    try:
        with Path(keyfile).expanduser().open("rb") as stream:
            contents = stream.read(_LONGEST_KEY + 1)
    except OSError as error:
        raise InputError(f"{keyfile}: the key cannot be read: {error.strerror}. {remedy}") from None
    if len(contents) > _LONGEST_KEY:
        raise InputError(f"{keyfile}: over {_LONGEST_KEY:,} bytes is too long for a key. {remedy}")
    if len(key := contents.strip()) < _SHORTEST_KEY:
        raise InputError(
            f"{keyfile}: a key of under {_SHORTEST_KEY} bytes could be guessed. {remedy}"
        )
    return key


def namer(key: bytes, kind: str) -> Namer:
    """HMAC-SHA-256 of "subject:ID", "sample:ID" or "group:NAME"."""
    keyed = hmac.new(key, f"{kind}:".encode(), "sha256")
    # The letter keeps a spreadsheet from reading 123e4... as a number.
    letter = {"subject": "s", "sample": "x", "group": "g"}[kind]

    def pseudonym(text: str) -> str:
        state = keyed.copy()
        state.update(text.encode())
        return letter + state.digest()[:_HASH_BYTES].hex()

    return pseudonym


def spellings_of(subject_id: str | int, provenance: Provenance, key: bytes | None) -> list[str]:
    """Return the ids under which an audit may hold a subject. The last but one is as typed."""
    # A command line may hold bytes that are not UTF-8, which Arrow would refuse to search for.
    typed = str(subject_id).strip().encode(errors="replace").decode()
    loose = provenance.options.get("loose_ids", False)
    # An older audit holds its ids as they were written.
    spellings = [typed, as_subjects(from_strings([typed]), loose=loose)[0].as_py()]
    return spellings if key is None else [*map(namer(key, "subject"), spellings), *spellings]

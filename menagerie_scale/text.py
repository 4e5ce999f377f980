"""Text: which of it names a person, and how users' text is made safe to print."""

import unicodedata
from typing import Annotated

# Every text field of a result has one of these types, or is a `Literal`. Pseudonyms replace the
# ids, keep the prose, and withhold any text that is only a `str`.
SubjectId = Annotated[str, "subject"]
SampleId = Annotated[str, "sample"]
Prose = Annotated[str, "prose"]
"""Words that hold no id of a subject or sample."""


def printable(text: str) -> str:
    """Spell out the control characters other than newline, which a terminal would obey."""
    return "".join(
        repr(character)[1:-1]
        if character != "\n" and unicodedata.category(character) in ("Cc", "Cf", "Cs")
        else character
        for character in text
    )


def visible(text: str) -> str:
    """Users' text on one line, with nothing in it that could hide or reorder its neighbours."""
    return text if text.isprintable() else printable(text).replace("\n", "\\n")


def clipped(text: str, longest: int = 24) -> str:
    """For a label in a figure. Both ends stay, since long names often differ only at the end."""
    text, half = visible(text), (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))

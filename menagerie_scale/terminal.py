"""Users' text, made safe to print."""

import unicodedata


def printable(text: str) -> str:
    """Spell out the control characters other than newline, which a terminal would obey."""
    return "".join(
        repr(character)[1:-1]
        if character != "\n" and unicodedata.category(character) in ("Cc", "Cf", "Cs")
        else character
        for character in text
    )

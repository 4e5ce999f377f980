"""Something odd about the data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """Something odd about the data."""

    kind: str
    message: str
    """Each of `subject_ids` stands in it as it is, between single quotes, and no other id does."""
    changes_answer: bool
    """If so, read it before any figure. These findings come first."""
    subject_ids: tuple[str, ...] = ()

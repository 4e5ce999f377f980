"""Something odd about the data, in words that keep their ids apart."""

from dataclasses import dataclass, field

from menagerie_scale.text import Prose, SubjectId


@dataclass(frozen=True)
class Template:
    """A text in which `{ids}` stands for some subjects."""

    text: Prose
    ids: tuple[tuple[SubjectId, ...], ...]
    """Each entry is one subject, or several who belong together."""
    more: int = 0
    """How many further subjects there are."""

    def __str__(self) -> str:
        if not self.ids:
            return self.text.replace(" ({ids})", "")
        entries = [" and ".join(f"'{subject}'" for subject in entry) for entry in self.ids]
        listed = ("; " if len(self.ids[0]) > 1 else ", ").join(entries)
        more = f" and {self.more:,} more" if self.more else ""
        return self.text.replace("{ids}", listed + more)


@dataclass(frozen=True)
class Finding:
    """Something odd about the data.

    Attributes
    ----------
    kind : str
        A fixed name, such as "similar_ids".
    message : str
        What was seen, and what to do about it.
    changes_answer : bool
        If so, read it before any figure. These findings come first.
    subject_ids : tuple of str
        The subjects whom the message names.
    template : Template or None
        What the message was made from, if it names anyone. It is not stored.
    """

    kind: Prose
    message: str
    changes_answer: bool
    subject_ids: tuple[SubjectId, ...] = ()
    template: Template | None = field(
        default=None, compare=False, repr=False, metadata={"stored": False}
    )

    @classmethod
    def naming(cls, kind: str, template: Template, changes_answer: bool) -> "Finding":
        """Make a finding that names subjects. No other way is safe under pseudonyms."""
        ids = dict.fromkeys(subject for entry in template.ids for subject in entry)
        return cls(kind, str(template), changes_answer, tuple(ids), template)

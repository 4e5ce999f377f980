"""What is odd about the data. A finding that would change the answer is a doubt, and stops it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from menagerie_scale.errors import InputError
from menagerie_scale.text import Prose, SubjectId

DOUBTS = {
    # Of the files.
    "repeated_files": "Two files seem to hold the same comparisons.",
    "unread_files": "Some files that seem to hold scores are not read.",
    "unfinished_job": "The job that writes the scores has not finished.",
    # Of the ids and labels.
    "label_conflicts": "The labels contradict the subject ids.",
    "similar_ids": "Some subject ids may be two spellings of one.",
    "missing_ids": "A word for a missing id seems to be taken for a subject.",
    "unmatched_ids": "Some ids that --exclude or --merge names are in no row.",
    # Of the parts of a table.
    "mixed_matchers": "The scores of two matchers seem to be mixed.",
    "mixed_instances": "Different fingers or eyes of a person seem to be taken for one subject.",
    "key_as_scores": "Labels seem to be read as scores.",
    "failure_code": "A column seems to mark some scores as those of failed comparisons.",
    # Of the scores.
    "repeated_rows": "Many rows repeat another.",
    "shared_vector": "Several subjects have the same vector, which may mark a failure.",
    "constant_subject": "Some subjects have only one extreme score, which may mark a failure.",
    "outlying_score": "A score that stands apart from the rest may mark a failure.",
    "genuine_at_best": "Many genuine scores have the best value, and may be self-comparisons.",
    "hidden_self_comparisons": "Samples seem to be compared with themselves.",
    "cut_lists": "The rows seem to be only those with the best scores.",
    "worse_than_chance": "Impostors score as more alike than genuine pairs.",
    # Of the searches of a gallery.
    "not_searches": "The rows seem to be chosen comparisons, and no searches of a gallery.",
    "merged_searches": "A person's searches seem to be taken for one.",
    "unclear_searches": "The rows cannot show which searches found nothing.",
    # Of the options.
    "unmatched_values": "No row has a value that --where is to leave out.",
    "threshold_out_of_range": "The threshold accepts or rejects every comparison.",
    "similar_groups": "Some groups may be two spellings of one.",
}
"""The kinds that `--accept` takes. Under pseudonyms these words stand for a doubt's own."""
QUOTING_NOTES: dict[str, str] = {
    "copied_files": "Files that are exact copies of others were read once.",
    "files_named_twice": "Files that were named twice were read once.",
    "dead_files": "Only the live files of the Delta table were read.",
}
"""The same, for the other findings that quote a path or a cell."""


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
        If so, it is a doubt that `accept` overruled. These findings come first.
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
    def of(cls, kind: str, message: str) -> "Finding":
        """Make a finding that names no subject. Its kind says whether it is a doubt."""
        return cls(kind, message, changes_answer=kind in DOUBTS)

    @classmethod
    def naming(cls, kind: str, template: Template, changes_answer: bool) -> "Finding":
        """Make a finding that names subjects. No other way is safe under pseudonyms."""
        ids = dict.fromkeys(subject for entry in template.ids for subject in entry)
        return cls(kind, str(template), changes_answer, tuple(ids), template)


def messages(findings: Iterable[Finding], *, changes_answer: bool) -> list[str]:
    return [each.message for each in findings if each.changes_answer == changes_answer]


def settled(findings: Iterable[Finding], accepted: Collection[str], name: str) -> list[Finding]:
    """Return the findings about the source `name`, or stop at any doubts that are not accepted."""
    findings = list(findings)
    doubts = [each for each in findings if each.changes_answer and each.kind not in accepted]
    if doubts:
        stated = [
            f"{each.message} To audit the data as they stand, give --accept {each.kind}."
            for each in doubts
        ]
        if len(stated) > 1:
            stated = [f"Doubt {n} of {len(stated)}: {text}" for n, text in enumerate(stated, 1)]
        raise InputError(f"{name}: {' '.join(stated)}")
    return [_overruled(each) if each.changes_answer else each for each in findings]


def _overruled(doubt: Finding) -> Finding:
    remark = f" The figures take the data as they stand (--accept {doubt.kind})."
    template = doubt.template and replace(doubt.template, text=doubt.template.text + remark)
    return replace(doubt, message=doubt.message + remark, template=template)

"""The two ways in which a job ends early. Each carries the one message that the user sees.

A message is written once, for the command line. Python shows it with keywords for the flags.
"""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

# A secret may hold "/" or "@". What follows "host:" is no secret if it is a port.
_URL_SECRETS = re.compile(r"(?<=://)(?:[^\s/@:]+:(?!\d+/)[^\s@]*@(?:[^\s/]*@)?|[^\s/]+@)")
_URL_QUERY = re.compile(r"(https?://[^\s?]*)\?[^\s'\"]*")

KEYWORDS: dict[str, set[str]] = {
    "fuse": {"OTHER"},
    "keep": {"COLUMN"},
    "key": {"KEYFILE"},
    "name": {"NAME"},
    "pseudonymize": {"KEYFILE"},
    "subject_column": {"COLUMN"},
    "value": {"COLUMN"},
    "verbose": set(),
}
"""Each option, with its choices or the placeholder for its value. A switch has neither.

Those here are plain parameters. Every subclass of `Options` adds its own.
"""
_PYTHON_ADVICE = {
    " with -o.": ".",
    "this command": "this function",
    "the command that writes it": "the job that writes it",
    "`menagerie audit` wrote": "`AuditResult.save` or `menagerie audit` wrote",
    " (a shell takes < and > outside quotes as its own)": "",
    "Give each condition its own --require, in quotes.": "Give --require a list of conditions.",
    ", once for each column to group by": ", or a list of the columns to group by",
    "Repeatable.": "Give a list for several.",
}
_QUOTED = r"""(?:'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")(?!\w)"""
_FLAG_OR_USERS_TEXT = re.compile(
    rf"""
    # Users' text is quoted, or is the file that opens a message, or a numbered column's title.
    (?<!\w){_QUOTED} | ^--[\w-]+[:,] | (?<=\d\ )\(--[\w-]+\)
    | (?<![^\s(]) --(?P<flag>[a-z][a-z-]*) (?![\w/-]|\.\w)
      (?:\ (?: (?P<several>{_QUOTED}(?:,\ {_QUOTED})+)
             | (?P<literal>{_QUOTED}|\[.*?\])
             | (?P<word>-?\w+(?:[.+-]\w+)*) ))?
      (?P<before_flag>(?=\ --[a-z]))?
    """,
    re.VERBOSE,
)
_NUMBER_OR_CONSTANT = re.compile(r"-?(?:[\d.]+(?:e[+-]?\d+)?|inf)|nan|True|False")


def with_keywords(text: str) -> str:
    """Respell the flags in a text for Python: `--probe 2 --top 5` becomes `probe=2, top=5`."""
    for command_advice, python_advice in _PYTHON_ADVICE.items():
        text = text.replace(command_advice, python_advice)
    return _FLAG_OR_USERS_TEXT.sub(_as_keyword, text)


def _as_keyword(match: re.Match[str]) -> str:
    keyword = (match["flag"] or "").replace("-", "_")
    if keyword not in KEYWORDS:
        return match[0]
    values, word = KEYWORDS[keyword], match["word"] or ""
    if keyword == "name":
        keyword = "names"
    if match["several"]:
        value = f"[{match['several']}]"
    elif match["literal"]:
        value = match["literal"]
    elif _NUMBER_OR_CONSTANT.fullmatch(word) or (word in values and word.isupper()):
        value = word
    elif word in values or re.search(r"\d", word):
        value = f'"{word}"'
    elif values:
        # The word is no value: the sentence goes on.
        return f"`{keyword}` {word}".rstrip()
    else:
        return f"{keyword}=True {word}".rstrip()
    separator = "" if match["before_flag"] is None else ","
    return f"{keyword}={value}{separator}"


def reason(error: BaseException) -> str:
    """What to quote of an error in another's message, which is written with flags."""
    if isinstance(error, MenagerieError):
        return error.command_message
    return getattr(error, "strerror", None) or str(error)


def redact(text: str) -> str:
    """Remove the credentials of any URL in the text."""
    return _URL_QUERY.sub(r"\1", _URL_SECRETS.sub("", text))


@dataclass
class Advice:
    """What to add to a command that stopped for want of options."""

    options: dict[str, str] = field(default_factory=dict)
    """By keyword."""
    notes: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    """The files to read, if the user named others too."""
    named: list[str] = field(default_factory=list)
    """The sources as the user named them."""

    def add(self, *notes: str, **options: str) -> None:
        self.notes += notes
        self.options |= options

    def _flags(self) -> list[tuple[str, str]]:
        return [("--" + name.replace("_", "-"), value) for name, value in self.options.items()]

    def __str__(self) -> str:
        flags = [f"{f} {v}" if v.isdecimal() else f"{f} '{v}'" for f, v in self._flags()]
        only = f", and name only {', '.join(map(repr, self.sources[:3]))}" if self.sources else ""
        more = " and the like" if len(self.sources) > 3 else ""
        return " ".join([f"Give {' '.join(flags)}{only}{more}.", *self.notes])

    def command(self, arguments: Sequence[str]) -> str:
        """Return the user's command line once more, with the advice taken."""
        command, *words = arguments
        if self.sources:
            for source in filter(words.__contains__, self.named):
                words.remove(source)
        added = [word for flag in self._flags() for word in flag]
        return shlex.join(["menagerie", command, *self.sources, *words, *added])


class MenagerieError(Exception):
    exit_status: int
    advice: Advice | None = None

    def __init__(self, message: str) -> None:
        self.command_message = redact(message)
        super().__init__(self.command_message)

    def __str__(self) -> str:
        return with_keywords(self.command_message)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class InputError(MenagerieError, ValueError):
    """Bad input or usage. The message names the file, the place, the cause and the remedy.

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> try:
    ...     ms.audit("scores.csv", treshold=0.5)
    ... except ms.InputError as error:
    ...     print(error)
    There is no option 'treshold'. Did you mean threshold?
    """

    exit_status = 2


def advised(problem: str, advice: Advice) -> InputError:
    """Return an error after whose message the command line prints a whole command."""
    error = InputError(f"{problem} {advice}")
    error.advice = advice
    return error


class RunError(MenagerieError, RuntimeError):
    """The input is sound but the run failed: a full disk, say, or a lost cluster.

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> try:
    ...     ms.simulate("scores", rows=1e13)
    ... except ms.RunError as error:
    ...     print("larger disk" in str(error))
    True
    """

    exit_status = 3

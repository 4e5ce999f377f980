"""The two ways in which a job ends early. Each carries the one message that the user sees."""

import re

# A secret may hold "/" or "@". What follows "host:" is no secret if it is a port.
_URL_SECRETS = re.compile(r"(?<=://)(?:[^\s/@:]+:(?!\d+/)[^\s@]*@(?:[^\s/]*@)?|[^\s/]+@)")
_URL_QUERY = re.compile(r"(https?://[^\s?]*)\?[^\s'\"]*")


def redact(text: str) -> str:
    """Remove the credentials of any URL in the text."""
    return _URL_QUERY.sub(r"\1", _URL_SECRETS.sub("", text))


class MenagerieError(Exception):
    exit_status: int

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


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

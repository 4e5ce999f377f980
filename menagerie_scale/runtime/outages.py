"""Telling a store that is down from a file that is bad, and waiting for the store to return."""

import errno
import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

import dask.config
from dask.utils import parse_timedelta

from menagerie_scale.errors import MenagerieError, RunError
from menagerie_scale.runtime.progress import notify, pause

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# Classes go by name, since botocore and aiohttp are optional and slow to import.
_NETWORK_ERRORS = {
    "ClientConnectionError",
    "ClientPayloadError",
    "ConnectionError",
    "HTTPClientError",
    "IncompleteReadError",
    "ResponseParserError",
    "TimeoutError",
}
_MOUNT_ERRORS = {errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ENOTCONN}
_HTTP_STATUSES = {408, 429, 500, 502, 503, 504}
_LONGEST_PAUSE_SECONDS = 8


def store_timeout() -> float:
    """Return for how many seconds a store that is down is tried again."""
    return float(parse_timedelta(dask.config.get("menagerie.store-timeout", "60s")))


def outage_behind(error: BaseException | None) -> BaseException | None:
    """Return the failure of a network or a server that led to this error, if one did.

    File systems and decoders wrap such failures, even as `FileNotFoundError`.
    """
    while error is not None:
        if _is_outage(error):
            return error
        error = error.__cause__ or error.__context__
    return None


def _is_outage(error: BaseException) -> bool:
    status = getattr(error, "status", None)
    if isinstance(response := getattr(error, "response", None), dict):
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return (
        status in _HTTP_STATUSES
        or getattr(error, "errno", None) in _MOUNT_ERRORS
        or any(kind.__name__ in _NETWORK_ERRORS for kind in type(error).__mro__)
    )


def raise_if_outage(name: object, error: BaseException) -> None:
    """Call this before an error is blamed on a file or on its name."""
    if outage := outage_behind(error):
        raise RunError(f"{name}: {_explanation(outage)}") from None


@contextmanager
def naming_outages(name: object) -> Iterator[None]:
    try:
        yield
    except MenagerieError:
        raise
    except Exception as error:
        raise_if_outage(name, error)
        raise


def _explanation(outage: BaseException) -> str:
    cause = " ".join(str(outage).split())[:300] or type(outage).__name__
    return (
        f"the store does not answer ({cause}). Check its address and the network, and run "
        "this again when it is back."
    )


def retry(attempt: Callable[[], Result], seconds: float) -> Result:
    """Repeat an attempt that outages end, for so many seconds from its first failure.

    Dask's own `retries` would not pause, and would repeat a task that found bad input.
    """
    deadline, delay = None, 0.25
    while True:
        try:
            return attempt()
        except Exception as error:
            if not (outage := outage_behind(error)):
                raise
            is_explained = isinstance(error, RunError) and _explanation(outage) in error.args[0]
            message = error.args[0] if is_explained else _explanation(outage)
        if deadline is None:
            deadline = time.monotonic() + seconds
            notify(f"A store does not answer. Trying again for {seconds:g} s.")
        remaining = deadline - time.monotonic()
        if remaining <= 0:
            # Raised out here, the error has no outage behind it, so no caller waits once more.
            raise RunError(message)
        pause(min(delay, remaining))
        delay = min(2 * delay, _LONGEST_PAUSE_SECONDS)


def retried(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Let a function that may safely run twice outlast a passing outage."""

    @functools.wraps(function)
    def retrying(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        return retry(lambda: function(*arguments, **keywords), store_timeout())

    return retrying

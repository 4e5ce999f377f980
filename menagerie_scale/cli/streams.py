"""Standard output and error that cannot end a run, whatever is printed and whoever reads it."""

import io
from typing import Any, TextIO


class _Pipe(io.FileIO):
    """A reader that has left, as `head` does, changes neither the work nor the exit status."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def forgiving(stream: TextIO | Any) -> TextIO | Any:
    """Make a stream outlive its reader, and spell out characters that its encoding lacks."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream.isatty():
        stream.reconfigure(errors="backslashreplace")
        return stream
    pipe = _Pipe(stream.fileno(), "w", closefd=False)
    return io.TextIOWrapper(pipe, stream.encoding, "backslashreplace", write_through=True)

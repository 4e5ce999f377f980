"""The sources of a finished audit, opened again as the audit opened them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from menagerie_scale.engine.job import Job
from menagerie_scale.errors import InputError
from menagerie_scale.io.inputs.stamps import noting_files, stamp_of
from menagerie_scale.io.model import Source
from menagerie_scale.io.output.provenance import Provenance, stands_for_object
from menagerie_scale.options import Options, ReadOptions, flag_name
from menagerie_scale.sources.opening import open_scores

_NAME_THEM = "name the sources, as in `menagerie errors DIR SOURCE...` or `result.errors(scores)`"


def reopen(
    job: Job, provenance: Provenance, sources: Sequence[object], options: Mapping[str, Any]
) -> Source:
    """Any sources and reading options that are given take the place of the recorded ones."""
    given = {name: options[name] for name in ReadOptions.pick(options).given()}
    reading = ReadOptions.pick(recorded_options(provenance, given, ReadOptions) | given)
    if sources:
        return open_scores(job, sources, reading)
    names = recorded_sources(provenance)
    try:
        with noting_files() as files:
            source = open_scores(job, names, reading)
    except InputError as error:
        raise InputError(
            f"The audit's files cannot be read as they were. If they have moved, {_NAME_THEM}, and "
            f"any side file by its option. The cause: {error.command_message}"
        ) from None
    if provenance.stamp and not given and stamp_of(files, job.scratch) != provenance.stamp:
        raise InputError(
            f"{source.name}: it, or a side file, has changed since the audit, so its errors may be "
            f"others. Audit it again. If the files were only copied or touched, {_NAME_THEM}."
        )
    return source


def recorded_sources(provenance: Provenance) -> list[str]:
    if provenance.pseudonymized:
        raise InputError(
            "A pseudonymized audit records no paths or columns. Give --key KEYFILE and the audit's "
            f"reading options, and {_NAME_THEM}."
        )
    for source in provenance.sources:
        if not source.is_file:
            raise InputError(
                f"The audit read {source.name}, of which it keeps no copy. To give the scores "
                f"again, {_NAME_THEM}."
            )
    return [_resolved(source.name, provenance) for source in provenance.sources]


def recorded_options(
    provenance: Provenance, given: Mapping[str, Any], *groups: type[Options]
) -> dict[str, Any]:
    """Return all the audit's options, with the paths in these groups resolved."""
    options = dict(provenance.options)
    for declared in (declared for group in groups for declared in fields(group)):
        name, value = declared.name, options.get(declared.name)
        is_path = declared.metadata["metavar"] in ("FILE", "SOURCE") and isinstance(value, str)
        if not is_path or name in given:
            continue
        if stands_for_object(name, value):
            raise InputError(
                f"The audit was given {value}, of which it keeps no copy. Give {flag_name(name)} "
                "again."
            )
        options[name] = _resolved(str(value), provenance)
    return options


def _resolved(path: str, provenance: Provenance) -> str:
    """A relative path starts where the audit ran or, if that folder is gone, here."""
    folder = provenance.working_directory
    if folder is None or not os.path.isdir(folder) or "://" in path:
        return path
    return str(Path(folder, os.path.expanduser(path)))

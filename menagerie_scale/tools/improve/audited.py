"""A finished audit's folder, in the place of the scores that it read."""

import os
import re
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from menagerie_scale.analyses.by_options import ByOptions
from menagerie_scale.errors import InputError
from menagerie_scale.options import MeaningOptions, ReadOptions
from menagerie_scale.results.errors.reopening import recorded_options, recorded_sources
from menagerie_scale.results.saving import FIGURES, load_figures
from menagerie_scale.runtime.location import Location


def as_audited(
    sources: Sequence[object], options: dict[str, Any]
) -> tuple[Sequence[object], dict[str, Any]]:
    """Return the sources and options to use. An option that was typed overrides the audit's."""
    if len(sources) != 1 or not isinstance(sources[0], str | os.PathLike):
        return sources, options
    folder = Location.of(sources[0])
    if not (folder.is_local or folder.is_s3) or not (folder / FIGURES).is_file():
        return sources, options
    figures, provenance = load_figures(folder)
    if not provenance.can_be_read_again:
        raise InputError(
            f"{sources[0]}: this audit does not record all the files that it read. Name the scores "
            "in its place, with the audit's options for reading them."
        )
    typed = {name: value for name, value in options.items() if value is not None}
    recorded = recorded_options(provenance, typed, ReadOptions, ByOptions)
    names = [each.name for group in (ReadOptions, MeaningOptions) for each in fields(group)]
    if columns := list(figures.analyses["groups"]):
        # A column that has no name is asked for by its number.
        recorded["by"] = [re.sub(r"^column (?=\d+$)", "", column) for column in columns]
        names += ["groups", "by", "quantiles"]
    taken = {name: recorded[name] for name in [*names, "threshold"] if name in recorded}
    if figures.system_threshold.source == "given":  # It may have been the baseline's.
        taken.setdefault("threshold", figures.system_threshold.threshold)
    return recorded_sources(provenance), options | taken | typed

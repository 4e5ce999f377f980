"""The options of this analysis."""

from dataclasses import dataclass

from menagerie_scale.options import Options, option


@dataclass(frozen=True)
class IdentificationOptions(Options):
    identification: bool = option(False, "Add the figures of `identify`: the CMC, FNIR and FPIR.")

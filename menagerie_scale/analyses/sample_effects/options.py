"""The options of this analysis."""

from dataclasses import dataclass

from menagerie_scale.options import Options, option


@dataclass(frozen=True)
class SampleEffectOptions(Options):
    sample_effects: bool = option(
        False, "Test whether effects belong to people or to single samples, and list the worst."
    )

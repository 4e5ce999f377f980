"""Whether effects belong to subjects or to their samples."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SampleEffects:
    pass

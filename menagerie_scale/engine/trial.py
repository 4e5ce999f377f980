"""The scores, once it is settled what they mean."""

from dataclasses import dataclass

import pyarrow as pa

from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.engine.shuffle import Shuffled
from menagerie_scale.io.model import Source
from menagerie_scale.stats.measurements import Design
from menagerie_scale.stats.repeats import SampledRows


@dataclass(frozen=True)
class Trial:
    source: Source
    subject_ids: pa.Array
    """In ascending order. A subject's code is their place here."""
    design: Design
    scores: RankedScores
    sample_pairs: Shuffled
    """The genuine rows by their two samples, if those may be shared between the sides."""
    sample_sides: tuple[str, ...]
    """Of "probe" and "reference", those with sample ids. One id throughout is only a filler."""
    sampled_genuine: SampledRows

    @property
    def subjects(self) -> int:
        return len(self.subject_ids)

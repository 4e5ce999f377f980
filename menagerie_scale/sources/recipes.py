"""An input that is worked out from other inputs, when a command opens it."""

from abc import ABC, abstractmethod

from menagerie_scale.engine.job import Job
from menagerie_scale.io.model import Source
from menagerie_scale.options import MeaningOptions, ReadOptions


class Recipe(ABC):
    """What `normalize` and `fuse` return. Nothing is read until a command is given it."""

    @abstractmethod
    def open(self, job: Job, reading: ReadOptions, meaning: MeaningOptions) -> Source:
        """Open its own inputs with the command's options, and make the passes that it needs."""

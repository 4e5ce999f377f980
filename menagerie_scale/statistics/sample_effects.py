"""Subject or sample? (paper, 3.3.4)"""

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.figures import SampleEffects
from menagerie_scale.measurements import Measurements


def sample_effects(
    m: Measurements, alpha: float
) -> tuple[SampleEffects, dict[str, NDArray[np.bool_]]]:
    """The figures, and further boolean columns for the subject table."""
    raise NotImplementedError

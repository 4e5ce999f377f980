"""The reference implementation."""

import pandas as pd

from benchmarks.reference import moments_and_h
from benchmarks.rivals import Answer


def by_reference(files: list[str]) -> Answer:
    return Answer(*moments_and_h(pd.read_parquet(files)))

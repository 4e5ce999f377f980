"""The whole method in plain pandas and SciPy, in memory: the oracle that the engine must equal.

It imports nothing from the product, and prefers the obvious to the fast.
"""

from benchmarks.reference.auditing import audit
from benchmarks.reference.existence import moments_and_h

__all__ = ["audit", "moments_and_h"]

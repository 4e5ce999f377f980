"""From a column's cells to ids, numbers and dates."""

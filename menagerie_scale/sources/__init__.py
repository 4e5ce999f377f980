"""Sources made from sources: joined to a key, narrowed or given other subjects."""

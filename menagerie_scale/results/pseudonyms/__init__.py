"""An audit that can leave the building: ids become keyed hashes, and paths go."""

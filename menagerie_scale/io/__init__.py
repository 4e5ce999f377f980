"""All that knows a file: the formats that are read, and folders that are written whole."""

"""Tables with one comparison a row."""

"""From what the user named to the files to read, each once, and what is doubtful about them."""

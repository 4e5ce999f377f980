"""`menagerie identify`: 1:N search, from whole scores, embeddings or candidate lists."""

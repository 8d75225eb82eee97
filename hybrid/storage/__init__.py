"""Model files and the SQLite account."""

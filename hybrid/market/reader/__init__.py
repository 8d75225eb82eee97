"""The one reader: a file or DataFrame becomes a table of cells, then quotes per symbol."""

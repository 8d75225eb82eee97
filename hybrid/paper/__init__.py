"""The paper account: the engine, stepped a day at a time and kept in one file."""

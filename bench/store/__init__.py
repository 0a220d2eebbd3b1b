"""A study's SQLite file: its schema, reading, writing and merging."""

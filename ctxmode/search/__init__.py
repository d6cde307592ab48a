"""Ranked search: chunks, the FTS5 index, ranking and snippets."""

"""Choosing the lines of a source that are worth their bytes. No input or output."""

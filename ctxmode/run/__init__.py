"""Turning code in a language into a process, and its output into one stream."""

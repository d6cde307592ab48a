"""Exact questions to one source: lines, grep and JSON paths."""

"""Counting what was processed and what was returned."""

"""Downloading pages and turning them into Markdown."""

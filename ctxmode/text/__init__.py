"""Decoding, measuring and chunking text. No input or output."""

"""ctxmode. Every module is internal: the public surface is the tools, commands and settings in docs/reference.md."""

__version__ = "0.1.0"

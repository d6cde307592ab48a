"""The store of sources: every output, file and page, kept whole under a handle."""

"""The knowledge graph: its operations, its pages, and the two places that it can be kept."""

"""The one road for all content: ingest it, present it, compare it with earlier runs, and account for it."""

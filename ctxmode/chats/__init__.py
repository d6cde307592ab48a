"""What ctxmode knows about each chat: its state, its events, and the brief that the next chat gets."""

"""What text and turns cost, as measured on real chats. The unit is one uncached input token."""

CHARS_PER_TOKEN = 2.8
CACHE_WRITE, CACHE_READ, OUTPUT = 1.25, 0.1, 5
CALL_TOKENS = 120
"""What a model writes to make one call."""
TURN_BYTES = 4096
"""One more turn reads the whole context again, which costs as much as carrying this much text to the end of it."""

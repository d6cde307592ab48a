"""`ctx proxy`, which relays messages as they are, and so needs no knowledge of what a server offers."""

"""The checks and repairs of `ctx doctor`."""

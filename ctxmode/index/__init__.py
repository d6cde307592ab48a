"""Storing sources and searching them."""

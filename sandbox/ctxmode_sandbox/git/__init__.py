"""Stands before git inside the sandbox, so that a command does all that it would in a plain shell, or nothing.

Git goes on past a file that it cannot replace, and exits with 0. It also saves its configuration by replacing the file.
This protects nothing: code can call git itself, and then the mechanism stops it. It is copied to where confined code
can read it, so it imports the standard library and its own modules only.
"""

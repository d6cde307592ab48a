"""One function per tool, shared by the server and the command line."""

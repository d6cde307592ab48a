"""SQLite files: connections, migrations, full-text terms, and what is done with a damaged file."""

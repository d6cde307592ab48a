"""What the hosts keep in their own files."""

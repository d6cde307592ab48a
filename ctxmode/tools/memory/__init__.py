"""The tools of the four memory toolsets."""

"""What is never stored or shown: secrets are masked, and some files are excluded."""

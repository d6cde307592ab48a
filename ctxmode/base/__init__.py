"""What every other package needs: errors, the project, settings and atomic writes."""

"""What happens at each event of a host. Standard library only, and a module is imported when it is needed."""

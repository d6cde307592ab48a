"""What lives as long as a server: the session, its runs, its guard and its link to a team."""

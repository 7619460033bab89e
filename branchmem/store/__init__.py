"""Models and repositories: all the SQL, and no git."""

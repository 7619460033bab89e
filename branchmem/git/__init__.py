"""Everything that reads a git repository. Nothing here writes to one, fetches, or knows SQL."""

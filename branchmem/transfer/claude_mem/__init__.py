"""Moving in from claude-mem."""

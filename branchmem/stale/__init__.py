"""Says which observations are stale: what they are about is gone from HEAD."""

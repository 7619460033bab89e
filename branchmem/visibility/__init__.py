"""Which observations hold at HEAD, and why."""

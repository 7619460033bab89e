"""How far visibility looks, and how much evidence is enough.

"What it cannot know" in docs/visibility.md follows this table. Times are in seconds.
"""

DAY = 24 * 60 * 60

# History

# Commit dates narrow a search, and clocks differ. So a search starts early, and always covers
# the newest commits of the default branch.
CLOCK_SLACK = DAY
ALWAYS_SEARCHED = 64  # commits

"""How far visibility looks, and how much evidence is enough.

"What it cannot know" in docs/visibility.md follows this table. Times are in seconds.
"""

DAY = 24 * 60 * 60
MB = 1 << 20

# What is read from git, in bytes unless it says otherwise

READ_AT_ONCE = 8 * MB  # from one process
COMMITS_AT_ONCE = 5_000  # commits, where their messages are too much for one process
LARGEST_FILE = 4 * MB  # a larger file is known by its blob's id alone
BLOBS_KEPT = 32 * MB  # of contents that are asked for together
# In a commit with a larger patch, only small files are read. If that is too much as well, or
# there are too many, all are known by their ids alone.
LARGEST_PATCH = 2 * MB
SMALL_FILE = 128 * 1024
MOST_FILES = 2_000  # files
PATCHES_KEPT = 4 * MB  # during a survey, to save asking twice

# History

# Commit dates narrow a search, and clocks differ. So a search starts early, and always covers
# the newest commits of the default branch.
CLOCK_SLACK = DAY
ALWAYS_SEARCHED = 64  # commits

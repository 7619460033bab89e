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

# Uncommitted edits

EDITED_FILES = 200  # that one observation records, and that are watched for others' edits
FIRST_COMMITS = 50  # after an edit, among which it is still recognised when reworked
STASHES = 20  # the newest, in which an edit is looked for
REWORKED_EDIT = 1 / 3  # of its lines, which a rework must keep, unless the edit is short
COPIED_EDIT = 4 / 5  # of its lines, by which an edit is known away from where it was made
DISTINCTIVE_EDIT = 5  # lines: a shorter edit could be anyone's, so its author must be the same

# History

# Commit dates narrow a search, and clocks differ. So a search starts early, and always covers
# the newest commits of the default branch.
CLOCK_SLACK = DAY
ALWAYS_SEARCHED = 64  # commits
STORED_ANCESTRY = 20_000  # commits that one survey stores for shallow clones

# Fingerprints

LONGEST_RANGE = 500  # commits before, and after, one with an observation; or in one rebase
AROUND_A_COPY = 25  # commits before, and after, one that such a commit became
NEAR_MERGES = 2  # merges of other branches, beyond which a merge is not diffed with each parent
LARGEST_MERGE = 400  # files: with more, its diff is a view of another branch
SAMPLE_OF_A_FILE = 64  # lines
SAMPLE_OF_A_COMMIT = 640  # lines
WORDS_OF_A_LINE = 50  # on average, in a sample that is not stored: longer lines are data
# In characters. With less, the same lines in another place may well be another change.
DISTINCTIVE_REMOVAL = 12
DISTINCTIVE_CHANGE = 120

# Candidates for a landing, in commits

PATHS_READ = 8_000  # whose paths are read in one search
CANDIDATES = 4  # whose lines are read for a range: so many by paths, and as many by a witness
CANDIDATES_IN_ALL = 20  # or its part of these, where that is more
SWEEPING = 1 / 10  # a commit with a smaller share of its paths in the range is rarely its landing

# Likeness, as shares of the lines that a branch wrote

HALF = 1 / 2  # with a witness
MOST = 2 / 3  # where the author made both commits, and conflicts explain the rest
NEARLY_ALL = 4 / 5  # otherwise
SHARE_OF_A_TIP = 1 / 3  # of the lines of the last commit that is taken to have landed
FEWEST_LINES = 4  # with a witness, unless they are at the same place
LINES_ALONE = 8  # without one
FEWEST_WORDS = 8  # pairs of words, to stand for lines that were wrapped anew

"""The errors we raise. Each message is one line that names the cause and the cure."""


class BranchmemError(Exception):
    """The base of every error that branchmem raises on purpose."""


class InputError(BranchmemError, ValueError):
    """An argument, setting or file cannot be used as given."""


class NotFoundError(BranchmemError, LookupError):
    """No observation, project or promotion answers to that id or name."""


class GitError(BranchmemError):
    """There is a repository here, and git cannot read it."""


class StoreError(BranchmemError):
    """The database or the home folder cannot be read or written."""


class SchemaError(StoreError):
    """The database is at another schema revision than this program."""

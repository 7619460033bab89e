"""Memory for coding agents that follows git.

Names load on first use, because the capture hook imports this package and must start fast.
"""

_EXPORTS = {
    "core.drafts": ("compute_observation_content_hash",),
    "core.errors": (
        "BranchmemError",
        "GitError",
        "InputError",
        "NotFoundError",
        "SchemaError",
        "StoreError",
    ),
    "core.records": ("Branch", "Hit", "Observation", "Project", "Verdict"),
    "git.ancestry": ("resolve_ancestor_commits", "resolve_visible_commit_shas"),
    "git.head": ("BranchInfo", "detect_current_branch", "get_current_head"),
    "memory": ("Memory",),
    "status": ("Status",),
    "store.database": ("open_engine",),
    "api": (
        "get_visible_observations",
        "get_observations_by_ids",
        "get_unique_commit_shas_for_project",
        "store_observation",
    ),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _MODULES:
        raise AttributeError(f"module 'branchmem' has no attribute {name!r}")
    return getattr(import_module(f"branchmem.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

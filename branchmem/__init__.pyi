from branchmem.api import get_observations_by_ids as get_observations_by_ids
from branchmem.api import get_unique_commit_shas_for_project as get_unique_commit_shas_for_project
from branchmem.api import get_visible_observations as get_visible_observations
from branchmem.api import store_observation as store_observation
from branchmem.core.drafts import (
    compute_observation_content_hash as compute_observation_content_hash,
)
from branchmem.core.errors import BranchmemError as BranchmemError
from branchmem.core.errors import GitError as GitError
from branchmem.core.errors import InputError as InputError
from branchmem.core.errors import NotFoundError as NotFoundError
from branchmem.core.errors import SchemaError as SchemaError
from branchmem.core.errors import StoreError as StoreError
from branchmem.core.records import Branch as Branch
from branchmem.core.records import Hit as Hit
from branchmem.core.records import Observation as Observation
from branchmem.core.records import Project as Project
from branchmem.core.records import Verdict as Verdict
from branchmem.git.ancestry import resolve_ancestor_commits as resolve_ancestor_commits
from branchmem.git.ancestry import resolve_visible_commit_shas as resolve_visible_commit_shas
from branchmem.git.head import BranchInfo as BranchInfo
from branchmem.git.head import detect_current_branch as detect_current_branch
from branchmem.git.head import get_current_head as get_current_head
from branchmem.memory import Memory as Memory
from branchmem.status import Status as Status
from branchmem.store.database import open_engine as open_engine

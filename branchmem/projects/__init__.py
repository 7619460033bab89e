"""Lists, renames, merges and splits projects."""

from __future__ import annotations

from branchmem.core.errors import InputError
from branchmem.core.machine import machine_id
from branchmem.core.records import Project
from branchmem.git.repository import Repository
from branchmem.projects import identity
from branchmem.store import projects
from branchmem.store.database import Database


def summaries(database: Database) -> list[Project]:
    with database.reading() as connection:
        return projects.summaries(connection, machine_id())


def rename(database: Database, name: str, new_name: str) -> None:
    with database.writing() as connection:
        projects.rename(connection, projects.require(connection, name).id, new_name)


def merge(database: Database, source: str, target: str) -> None:
    with database.writing() as connection:
        ids = [projects.require(connection, name).id for name in (source, target)]
        projects.merge(connection, *ids)


def split(database: Database, repository: Repository | None, name: str) -> None:
    if repository is None:
        raise InputError("this folder is not in a repository; run this in the clone to set apart")
    identity.split(database, repository, name)

"""Lists, renames, merges and splits projects."""

from __future__ import annotations

from branchmem.checkout import Checkout
from branchmem.core.errors import InputError
from branchmem.core.machine import machine_id
from branchmem.core.records import Project
from branchmem.projects import identity
from branchmem.store import projects


def summaries(checkout: Checkout) -> list[Project]:
    with checkout.database.reading() as connection:
        return projects.summaries(connection, machine_id())


def rename(checkout: Checkout, name: str, new_name: str) -> None:
    with checkout.database.writing() as connection:
        projects.rename(connection, projects.require(connection, name).id, new_name)


def merge(checkout: Checkout, source: str, target: str) -> None:
    with checkout.database.writing() as connection:
        ids = [projects.require(connection, name).id for name in (source, target)]
        projects.merge(connection, *ids)


def split(checkout: Checkout, name: str) -> None:
    if checkout.repository is None:
        raise InputError("this folder is not in a repository; run this in the clone to set apart")
    identity.split(checkout.database, checkout.repository, name)

"""Lists, renames, merges and splits projects."""

from __future__ import annotations

from branchmem.core.errors import InputError
from branchmem.core.machine import machine_id
from branchmem.core.records import Project
from branchmem.store import projects
from branchmem.visibility import identity
from branchmem.visibility.checkout import Checkout


def summaries(checkout: Checkout) -> list[Project]:
    with checkout.database.reading() as session:
        return projects.summaries(session, machine_id())


def rename(checkout: Checkout, name: str, new_name: str) -> None:
    with checkout.database.writing() as session:
        projects.rename(session, projects.require(session, name).id, new_name)


def merge(checkout: Checkout, source: str, target: str) -> None:
    with checkout.database.writing() as session:
        ids = [projects.require(session, name).id for name in (source, target)]
        projects.merge(session, *ids)


def split(checkout: Checkout, name: str) -> None:
    if checkout.repository is None:
        raise InputError("this folder is not in a repository; run this in the clone to set apart")
    identity.split(checkout.database, checkout.repository, name)

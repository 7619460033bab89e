"""The command `projects`."""

from __future__ import annotations

import click

from branchmem.cli import render
from branchmem.cli.options import json_option, open_memory, whole_reading_options
from branchmem.core.text import counted, one_line


# Before 8.5, click would show the command as required.
@click.group(invoke_without_command=True, subcommand_metavar="[COMMAND] [ARGS]...")
@whole_reading_options
@click.pass_context
def projects(ctx: click.Context, project: str | None, as_json: bool) -> None:
    """List, rename, merge or split projects.

    A project is a repository with all its clones, forks and worktrees.

    \b
    Example:
      branchmem projects
    """
    if ctx.invoked_subcommand is None:
        _print_projects(project, as_json)


@projects.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the projects, with their counts and clones.

    \b
    Example:
      branchmem projects list --json
    """
    _print_projects(None, as_json)


def _print_projects(name: str | None, as_json: bool) -> None:
    found = [project for project in open_memory().projects() if name in (None, project.name)]
    if as_json:
        render.print_json(found)
        return
    rows = ((p.name, counted(p.observations, "observation"), ", ".join(p.paths)) for p in found)
    render.print_table(rows, ("cyan", None, "bright_black"))


@projects.command()
@click.argument("name")
@click.argument("new_name")
def rename(name: str, new_name: str) -> None:
    """Give a project another name.

    \b
    Example:
      branchmem projects rename api-2 billing-api
    """
    open_memory().rename_project(name, new_name)
    click.echo(one_line(f"Renamed {name} to {new_name}."))


@projects.command()
@click.argument("source")
@click.argument("target")
def merge(source: str, target: str) -> None:
    """Move all that SOURCE holds into TARGET.

    \b
    Example:
      branchmem projects merge shop-2 shop
    """
    open_memory().merge_projects(source, target)
    click.echo(one_line(f"Merged {source} into {target}."))


@projects.command()
@click.argument("name")
def split(name: str) -> None:
    """Put this clone in a project of its own.

    For a fork, or a product made from a template, that shares history with another. New clones
    of the same remote follow. What is already stored stays in the old project.

    \b
    Example:
      branchmem projects split storefront
    """
    open_memory().split_project(name)
    click.echo(one_line(f"This clone now belongs to {name}."))


commands = [projects]

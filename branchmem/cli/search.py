"""The command `search`."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

import click

from branchmem.cli import render
from branchmem.cli.options import filter_options, limit_option, open_memory, reading_options
from branchmem.core.text import counted, one_line


class _Search(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A whole query may start with a dash. Beside a query, an unknown option is a slip."""
        try:
            return super().parse_args(ctx, args.copy())
        except click.NoSuchOption:
            for at, word in enumerate(args):
                with suppress(click.UsageError):
                    moved = [*args[:at], *args[at + 1 :], "--", word]
                    if self.make_parser(ctx).parse_args(moved.copy())[0]["words"] == (word,):
                        return super().parse_args(ctx, moved)
            raise


@click.command(cls=_Search)
@click.argument("words", nargs=-1, metavar="[QUERY]")
@limit_option(10)
@click.option("--embed", is_flag=True, help="For semantic search: first make all missing vectors.")
@filter_options
@reading_options
def search(
    words: tuple[str, ...],
    limit: int,
    embed: bool,
    project: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find this checkout's observations, best first.

    Type a question, words, a path, an error or a pull request such as '#42'. A phrase in double
    quotes must be there as written, and OR gives it an alternative. With --file or --commit, the
    query is optional. Put -- before one that looks like an option.

    \b
    Example:
      branchmem search "why are totals kept in cents?" --type decision
    """
    if not (words or options["file"] or options["commit"]):
        raise click.UsageError("say what to look for: a query, --file or --commit")
    query = " ".join(words)
    memory = open_memory(project)
    if embed:
        render.note(f"Embedded {counted(memory.embed(), 'observation')}.")
    hits = memory.search(query, limit, **options)
    if as_json:
        render.print_json(hits)
    else:
        for hit, line in zip(hits, render.observation_lines(hits), strict=True):
            snippet = "" if hit.snippet == one_line(hit.headline) else one_line(hit.snippet)
            if sys.stdout.isatty():
                click.echo(f"{line}\n    {click.style(snippet, dim=True)}" if snippet else line)
            else:
                click.echo(f"{line}\t{snippet}")
    hidden = 0 if options["all"] else memory.count_hidden(query, **options)
    if hidden:
        render.note_hidden(hidden, memory.hidden_where(**options), "matching observation")
    if render.note_hints(memory.hints(**options)) or hits or hidden or as_json:
        return
    if limit:
        render.note("No observation matches.")


commands = [search]

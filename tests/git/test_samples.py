"""What is stored of a change's lines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from branchmem.core import limits
from branchmem.git.diffs import Diffs
from branchmem.git.repository import Repository
from branchmem.git.samples import Overlap, dump_sample, hashes_of, load_sample, sample_of


def change_of(repo, name, *lines):
    parent = repo.head
    repo.append(name, *lines)
    pair = repo.save(), parent
    return Diffs(Repository.locate(repo.path)).changes([pair])[pair]


def stored(change):
    return load_sample([file.path for file in change.files], dump_sample(change))


def test_the_hashes_of_a_stored_sample_never_change(repo):
    text = dump_sample(change_of(repo, "app.py", "total = lookup(order)"))
    assert text.split(",", 2)[2] == "rFqPeA==,,Navv3A==,mYeOvrlWy6s=,"


def test_a_large_change_is_stored_in_a_bounded_sample_and_found_whole(repo):
    change = change_of(repo, "app.py", *(f"line number {n}" for n in range(5_000)))
    sample = stored(change)
    assert len(sample["app.py"].lines.added) == limits.SAMPLE_OF_A_FILE
    assert len(dump_sample(change)) < 1_000
    assert Overlap.of(sample, hashes_of(change)).share == 1


def test_the_words_of_a_line_of_data_are_bounded_and_found_whole(repo):
    change = change_of(repo, "data.txt", " ".join(f"item{n}" for n in range(20_000)))
    words = sample_of(change, all_words=True)["data.txt"].words.added
    assert len(words) == limits.SAMPLE_OF_A_FILE * limits.WORDS_OF_A_LINE
    assert words < hashes_of(change)["data.txt"].words.added


def test_no_hash_of_a_line_with_a_secret_is_stored(repo):
    plain = stored(change_of(repo, "one.cfg", "retries = three"))["one.cfg"]
    secret = stored(change_of(repo, "two.cfg", "retries = three", 'password = "hunter2hunter2"'))
    assert secret["two.cfg"][2:] == plain[2:]


@pytest.mark.parametrize("line", ["version = 1.5", "import os", "}", "# Copyright"])
def test_a_line_that_any_new_file_could_have_counts_for_nothing(repo, line):
    assert not stored(change_of(repo, "new.py", line))["new.py"].lines.added


@given(st.text("0a,= Q/+\0é", max_size=30))
def test_a_damaged_sample_is_like_nothing(text):
    for damaged in (text, f"{text},{text},AAAAAA==,,,,"):
        assert Overlap.of(load_sample(["a"], damaged), {}).share == 0

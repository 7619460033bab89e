"""Paths as the store has them."""

import pytest

from branchmem.core.paths import from_named_folder, is_inside, relative, relative_paths


@pytest.mark.parametrize(
    ("path", "tops", "expected"),
    [
        ("/src/shop/cart.py", ["/src/shop/"], "cart.py"),
        ("/src/shop/tree/cart.py", ["/src/shop", "", "/src/shop/tree"], "cart.py"),
        ("/src/shop", ["/src/shop"], "."),
        ("/src/shop-2/cart.py", ["/src/shop"], "/src/shop-2/cart.py"),
        (r"C:\shop\src\cart.py", ["C:/shop"], "src/cart.py"),
        (r"/shop/odd\name", ["/shop"], r"odd\name"),
    ],
)
def test_a_path_starts_at_the_innermost_folder_that_holds_it(path, tops, expected):
    assert relative(path, *tops) == expected


def test_a_typed_path_is_from_the_folder_or_else_from_the_top(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "README.md").touch()
    found = relative_paths(["new.py", "README.md", "..", "../../x"], tmp_path / "src", tmp_path)
    assert found == ["src/new.py", "README.md", ".", (tmp_path.parent / "x").as_posix()]
    assert list(map(is_inside, found)) == [True, True, True, False]


def test_an_imported_path_starts_at_a_folder_with_the_name_of_the_project():
    for path in "/home/dev/shop/a.py", r"C:\shop\a.py", "~/shop/.agent/worktrees/x/a.py", "./a.py":
        assert from_named_folder(path, ["other", "shop"]) == "a.py"
    assert from_named_folder("/usr/lib/a.py", ["shop"]) == "/usr/lib/a.py"

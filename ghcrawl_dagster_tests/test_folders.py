import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.folders import replacing_folder


def write(path, *names, kind="site"):
    with replacing_folder(path, kind, "--output") as draft:
        for name in names:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(name)


def visible(path):
    return sorted(str(file.relative_to(path)) for file in path.rglob("[!.]*.txt"))


def test_a_folder_replaces_its_earlier_version_and_leaves_nothing_else(tmp_path):
    write(tmp_path / "out", "a.txt", "sub/b.txt")
    write(tmp_path / "out", "c.txt")
    assert visible(tmp_path) == ["out/c.txt"]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_failure_leaves_the_earlier_version_whole(tmp_path):
    write(tmp_path / "out", "a.txt")
    with pytest.raises(GhcrawlError, match="cannot write"):
        write(tmp_path / "out", "b.txt", "b.txt/c.txt")
    assert visible(tmp_path) == ["out/a.txt"]


def test_what_a_kill_between_the_two_renames_left_comes_back(tmp_path):
    write(tmp_path / "out", "a.txt")
    workspace = tmp_path / ".out.ghcrawl-draft"
    (workspace / "new").mkdir(parents=True)
    (tmp_path / "out").rename(workspace / "old")
    with pytest.raises(GhcrawlError):
        write(tmp_path / "out", "b.txt", "b.txt/c.txt")
    assert visible(tmp_path) == ["out/a.txt"]


@pytest.mark.parametrize("earlier_kind", [None, "site", "deposit"])
def test_a_folder_with_anything_else_in_it_is_refused(tmp_path, earlier_kind):
    folder = tmp_path / "out"
    folder.mkdir()
    if earlier_kind:
        write(folder, "a.txt", kind=earlier_kind)
    if earlier_kind != "deposit":
        (folder / "mine.txt").touch()
    before = visible(folder)
    with pytest.raises(GhcrawlError, match="no part of a site"):
        write(folder, "b.txt")
    assert visible(folder) == before


def test_two_commands_do_not_write_one_folder(tmp_path):
    with replacing_folder(tmp_path / "out", "site", "--output") as draft:
        (draft / "a.txt").touch()
        with pytest.raises(GhcrawlError, match="another command"):
            write(tmp_path / "out", "b.txt")
    assert visible(tmp_path) == ["out/a.txt"]


def test_a_file_that_was_edited_is_not_lost(tmp_path):
    write(tmp_path / "out", "a.txt")
    (tmp_path / "out/a.txt").write_text("my methods")
    with pytest.raises(GhcrawlError, match=r"a\.txt in .* was edited"):
        write(tmp_path / "out", "a.txt")
    assert (tmp_path / "out/a.txt").read_text() == "my methods"

import pytest

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.files import replacing, require_writable


def test_a_missing_folder_is_named_in_place_of_the_file(tmp_path):
    with pytest.raises(GhcrawlError) as refusal:
        require_writable(tmp_path / "results" / "top.csv.manifest.json", "--output")
    assert f"the folder {tmp_path.resolve() / 'results'} does not exist" in str(refusal.value)
    assert "manifest.json" not in str(refusal.value)


def test_a_new_file_gets_the_mode_asked_for_and_a_replaced_one_keeps_its_own(tmp_path):
    path = tmp_path / "private"
    with replacing(path, "--output", new_mode=0o600):
        pass
    assert path.stat().st_mode & 0o777 == 0o600

    path.chmod(0o640)
    with replacing(path, "--output", new_mode=0o600):
        pass
    assert path.stat().st_mode & 0o777 == 0o640

"""Finds the GitHub repository, and the commit, whose workflow a new user's file should call."""

import json
import re
import subprocess
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.names import read_name

DEFAULT_REF = "main"
_REF_AT_END = re.compile(r"(?P<repository>.*/[\w.-]+)@(?P<ref>\w[\w./-]*)", re.ASCII)


@dataclass(frozen=True)
class Source:
    repository: str
    ref: str = DEFAULT_REF


PLACEHOLDER = Source("OWNER/ghcrawl")


def typed_source(text: str) -> Source:
    """Reads OWNER/REPO or its address, which `@` and a branch, a tag or a commit may follow."""
    with_ref = _REF_AT_END.fullmatch(text.strip())
    repository = _github_repository(with_ref["repository"] if with_ref else text, hosts=("", "github.com"))
    if not repository or (not with_ref and "@" in text.rpartition("/")[2]):
        raise GhcrawlError("--from takes the repository of ghcrawl on github.com, as OWNER/REPO or OWNER/REPO@REF.")
    return Source(repository, with_ref["ref"] if with_ref else DEFAULT_REF)


def installed_source() -> Source | None:
    """Returns where this ghcrawl was installed from, or None if that was not GitHub. Installers record it (PEP 610)."""
    origin = json.loads(metadata.distribution("ghcrawl").read_text("direct_url.json") or "{}")
    address = origin.get("url", "")
    commit = origin.get("vcs_info", {}).get("commit_id")
    if address.startswith("file:"):
        clone = Path(url2pathname(urlsplit(address).path))
        if top_level(clone) != clone.resolve():  # The folder only lies inside some other repository.
            return None
        address = _git(clone, "remote", "get-url", "origin") or ""
        # The clone's own latest commit may never have been pushed.
        commit = _git(clone, "merge-base", "HEAD", "@{upstream}")
    repository = _github_repository(address, hosts=("github.com",))
    return Source(repository, commit or DEFAULT_REF) if repository else None


def top_level(folder: Path) -> Path | None:
    """Returns the root of the Git repository that holds the folder."""
    root = _git(folder, "rev-parse", "--show-toplevel")
    return Path(root) if root else None


def _github_repository(text: str, hosts: tuple[str, ...]) -> str | None:
    name = read_name(text)
    return str(name) if name.is_repository and name.host in hosts else None


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.strip()

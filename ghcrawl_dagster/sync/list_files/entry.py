"""What the readers of a list give: entries, or a refusal."""

from dataclasses import dataclass

from ghcrawl_dagster.names import Name


class UnusableList(Exception):
    """The file cannot be a list. The message says why, and holds no secret."""


@dataclass(frozen=True, slots=True)
class Entry:
    name: Name
    line: int = 0
    github_id: str | None = None  # an export has it, and the name may have moved since
    file_name: str = ""  # empty for a name that was given on the command line

    @property
    def key(self) -> str:
        """The same for two entries that mean the same. Unusable rows all differ, so that each is reported."""
        if self.github_id:
            return self.github_id
        return str(self.name).lower() if self.name.is_valid else f"{self.line}: {self.name}"

    def __str__(self) -> str:
        return f"{self.file_name}, line {self.line}: {self.name}" if self.file_name else str(self.name)

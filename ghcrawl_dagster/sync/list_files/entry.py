"""An entry of a watch list, and the error that refuses a whole list."""

from dataclasses import dataclass

from ghcrawl_dagster.names import Name, as_typed


class UnusableList(Exception):
    """The file cannot be used as a watch list. The message says why, and holds no secret."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One row of a list. If the row cannot be used, `name` is not valid and holds the text to report."""

    name: Name
    line: int = 0
    github_id: str | None = None  # An export has this id, which finds the repository even after a rename.
    file_name: str = ""  # This is empty for a name that was given on the command line.
    groups: tuple[str, ...] = ()
    spelling: str = ""  # This is the entry's text in the file, such as a URL, if that differs from its name.
    is_mention: bool = False  # It is a further link in another entry's description.

    @classmethod
    def from_text(cls, text: str, name: Name, line: int) -> "Entry":
        typed = as_typed(text.strip(), name)
        return cls(name, line, spelling="" if typed == str(name) else typed)

    @property
    def typed(self) -> str:
        return self.spelling or str(self.name)

    @property
    def key(self) -> str:
        """Returns the key by which duplicate entries are recognized.

        The key of an unusable row includes its line, so that every such row is reported.
        """
        if self.github_id:
            return self.github_id
        if self.name.is_valid:
            return str(self.name).lower()
        return f"{self.line}: {self.name}"

    def is_on(self, host: str) -> bool:
        """Says whether the entry can belong to the GitHub server with this host, unlike a link to another site."""
        return self.name.host in ("", "github.com", host)

    def __str__(self) -> str:
        return f"{self.file_name}, line {self.line}: {self.name}" if self.file_name else str(self.name)

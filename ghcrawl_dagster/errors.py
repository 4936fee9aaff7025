"""The one kind of failure that users are meant to see."""

import re

# A path has lost one of an address's two slashes. Messages that show the form of an address say `user:password`.
_PASTED_SECRET = re.compile(r"(?:(?<=\w://)|(?<=\w:/))(?!user:password@)[^/\s]+(?=@)|(?:gh[pousr]_|github_pat_)\w{20,}")


class GhcrawlError(Exception):
    """Its message is the whole report: it names the cause, holds no secret and needs no traceback."""

    def __init__(self, message: str) -> None:
        # A message often repeats an argument, which may be an address that was pasted with its credentials.
        super().__init__(_PASTED_SECRET.sub("***", message))


def one_line(text: object, *secrets: str | None) -> str:
    """Make another program's words safe to show."""
    line = str(text)
    for secret in filter(None, secrets):
        line = line.replace(secret, "***")
    return " ".join("".join(c if c.isprintable() else " " for c in line).split())[:300]

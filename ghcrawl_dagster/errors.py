"""The one kind of failure that users are meant to see."""

import re

# A URL that was given as a file's path has lost one of the two slashes after its scheme.
_AFTER_SCHEME = r"(?:(?<=\w://)|(?<=\w:/))"
# The literal `user:password` is kept, since messages use it to show the form of a URL.
_CREDENTIALS_IN_URL = rf"{_AFTER_SCHEME}(?!user:password@)[^/\s]+(?=@)"
_GITHUB_TOKEN = r"(?:gh[pousr]_|github_pat_)\w{20,}"
_PASTED_SECRET = re.compile(f"{_CREDENTIALS_IN_URL}|{_GITHUB_TOKEN}")

_LONGEST_LINE = 300


class GhcrawlError(Exception):
    """A failure that is shown as its message alone, with no traceback. The message names the cause and no secret."""

    def __init__(self, message: str) -> None:
        # A message often repeats an argument, which may be a URL that was pasted with its credentials.
        super().__init__(_PASTED_SECRET.sub("***", message))


def one_line(text: object, *secrets: str | None) -> str:
    """Return text from outside as one short, printable line, with `***` in place of each of the secrets."""
    line = str(text)
    for secret in secrets:
        if secret:
            line = line.replace(secret, "***")
    single_spaced = " ".join(printable(line).split())
    return single_spaced[:_LONGEST_LINE]


def printable(text: str) -> str:
    """Return the text with a space in place of each control character and line break."""
    return "".join(character if character.isprintable() else " " for character in text)

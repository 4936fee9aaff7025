"""The one kind of failure that users are meant to see."""


class GhcrawlError(Exception):
    """Its message is the whole report: it names the cause, holds no secret and needs no traceback."""


def one_line(text: object, *secrets: str | None) -> str:
    """Make another program's words safe to show."""
    line = str(text)
    for secret in filter(None, secrets):
        line = line.replace(secret, "***")
    return " ".join("".join(c if c.isprintable() else " " for c in line).split())[:300]

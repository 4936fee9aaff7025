"""The result of one check.

A check is a function that returns a sentence on what it found. If something is wrong, it raises a `GhcrawlError` that
says what to do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from ghcrawl_dagster.errors import GhcrawlError, one_line

REPORT_ADVICE = "If it happens again, report it with the output of `ghcrawl doctor --json`."


class Outcome(StrEnum):
    OK = "ok"
    WARNING = "warning"  # Something is amiss or absent, but a crawl can work.
    FAILED = "failed"  # A crawl cannot work.
    NOT_TRIED = "not tried"


@dataclass(frozen=True)
class Finding:
    check: str
    outcome: Outcome
    message: str


class HarmlessError(GhcrawlError):
    """The problem does not stop a crawl, even if the check is a required one."""


class BlockingError(GhcrawlError):
    """The problem stops a crawl, even if the check is an optional one."""


class NotTriedError(GhcrawlError):
    """The check lacks something that it needs, such as the result of an earlier check."""


def run_check(name: str, check: Callable[[], str], is_required: bool = True) -> Finding:
    """Runs a check, and never raises. `is_required` says that a crawl cannot work if the check fails."""
    outcome_of_error = Outcome.FAILED if is_required else Outcome.WARNING
    try:
        return Finding(name, Outcome.OK, check())
    except NotTriedError as error:
        return Finding(name, Outcome.NOT_TRIED, str(error))
    except HarmlessError as error:
        return Finding(name, Outcome.WARNING, str(error))
    except BlockingError as error:
        return Finding(name, Outcome.FAILED, str(error))
    except GhcrawlError as error:
        return Finding(name, outcome_of_error, str(error))
    except Exception as error:
        # Even a bug must not cost the user the other checks, whose results are needed to report it.
        cause = f"{type(error).__name__}: {one_line(error)}"
        without_secrets = GhcrawlError(f"The check stopped unexpectedly ({cause}). {REPORT_ADVICE}")
        return Finding(name, outcome_of_error, str(without_secrets))

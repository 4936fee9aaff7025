"""Summarizes a crawl, as labelled lines for people and as JSON records for programs.

The commands print the lines, and the workflow shows them as Markdown. The records are public: they appear in
`ghcrawl status --json` and in an export's manifest. A crawl's *proof* is its comparison with GitHub's own counts.
"""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.values.crawl.crawls import Changes, Crawl
from ghcrawl_dagster.values.wording import population

_MARKDOWN_SPECIAL_CHARACTER = re.compile(r"[\\`*_\[\]<>|&~$!#@]")


def crawl_summary(crawl: Crawl) -> dict[str, str]:
    """Returns the lines that describe a crawl, keyed by their labels."""
    lines = {"Crawl": f"{crawl.id}, {crawl.extent} of {population(crawl.query)}"}
    if crawl.state == "finished":
        lowest = "" if crawl.lowest_stars is None else f" The lowest has {crawl.lowest_stars:,} stars."
        lines["Result"] = crawl.describe_rows() + lowest
    lines["Proof"] = describe_proof(crawl)
    if crawl.finished_at and crawl.attempts > 1:
        lines["Span"] = (
            f"It was read from {iso(crawl.started_at)} to {iso(crawl.finished_at)}, in {crawl.attempts} runs."
        )
    lines["Cost"] = crawl.describe_cost()
    if crawl.changes:
        lines["Changes"] = _describe_changes(crawl.changes)
    elif crawl.state == "finished":
        lines["Changes"] = "None yet: this is the first crawl of this population."
    if crawl.error:
        lines["Error"] = crawl.error
    return lines


def _describe_changes(changes: Changes) -> str:
    counts_by_kind = asdict(changes)
    del counts_by_kind["since_crawl"]
    counts = ", ".join(f"{count:,} {kind}" for kind, count in counts_by_kind.items())
    return f"{counts} since crawl {changes.since_crawl}."


def describe_proof(crawl: Crawl) -> str:
    """Gives the verdict and the totals, and then a sentence for each way in which repositories are missing."""
    notes = [
        f"{crawl.verdict.capitalize()}: {crawl.read:,} read of {crawl.counted:,} counted, "
        f"in {crawl.ranges_done:,} of {crawl.ranges:,} ranges."
    ]
    if crawl.recovered:
        notes.append(f"The recount and lookups added {crawl.recovered:,}.")
    if crawl.unreadable:
        notes.append(crawl.describe_unreadable())
    if crawl.gaps:
        notes.append(crawl.describe_gaps())
    if crawl.falls_short:
        notes.append(crawl.describe_rows())
    if crawl.undecided:
        notes.append(crawl.describe_undecided())
    if crawl.missing_names:
        notes.append(crawl.describe_missing_names())
    return " ".join(notes)


def _proof_record(crawl: Crawl) -> dict[str, Any]:
    is_population_below_target = crawl.exhausted and (crawl.rows or 0) < crawl.target
    return {
        "verdict": crawl.verdict,
        "counted": crawl.counted,
        "read": crawl.read,
        "recovered": crawl.recovered,
        "unreadable": crawl.unreadable,
        "unreadable_allowed": crawl.unreadable_allowed,
        "undecided": crawl.undecided,
        "undecided_allowed": crawl.unreadable_allowed,  # The same limit applies to both.
        "missing": crawl.missing,
        "missing_allowed": crawl.missing_allowed,
        "gaps": [asdict(gap) for gap in crawl.gaps],
        "known_and_missing": list(crawl.missing_names),
        "whole_population": is_population_below_target,
    }


def crawl_record(crawl: Crawl) -> dict[str, Any]:
    """Returns the keys that `status --json` and an export's manifest have in common."""
    return {
        "crawl": crawl.id,
        "query": crawl.query,
        "target": crawl.target,
        "started_at": iso(crawl.started_at),
        "finished_at": iso(crawl.finished_at) if crawl.finished_at else None,
        "rows": crawl.rows,
        "lowest_star_count": crawl.lowest_stars,
        "proof": _proof_record(crawl),
    }


def state_of(crawl: Crawl) -> str:
    """Returns the state to show. An unfinished crawl is shown as running, or else as interrupted.

    "Interrupted" covers both a crawl that was killed and one that stopped on an error.
    """
    if crawl.state == "unfinished":
        return "running" if crawl.running else "interrupted"
    return crawl.state


def status_record(crawl: Crawl) -> dict[str, Any]:
    return crawl_record(crawl) | {
        "state": state_of(crawl),
        "error": crawl.error,
        "attempts": crawl.attempts,
        "progress": {"ranges": crawl.ranges, "ranges_done": crawl.ranges_done, "active_at": iso(crawl.active_at)},
        "changes": asdict(crawl.changes) if crawl.changes else None,
        **crawl.cost_record(),
    }


def append_markdown(path: Path, lines: dict[str, str]) -> None:
    """Appends the lines to a Markdown file, as a list under the heading "ghcrawl"."""
    items = "".join(f"- **{label}:** {_escape_markdown(text)}\n" for label, text in lines.items())
    with path.open("a", encoding="utf-8") as file:
        file.write(f"### ghcrawl\n\n{items}\n")


def _escape_markdown(text: str) -> str:
    """Makes the text appear as it is, so that a name or an error from GitHub cannot add links or formatting."""
    without_backticks = text.replace("`", "'")
    return _MARKDOWN_SPECIAL_CHARACTER.sub(lambda match: "\\" + match[0], without_backticks)

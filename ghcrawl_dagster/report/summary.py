"""A crawl in a few lines for people, and as a record for programs."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.wording import population


def summary(crawl: Crawl) -> dict[str, str]:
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
    if changes := crawl.changes:
        counts = ", ".join(f"{n:,} {kind}" for kind, n in asdict(changes).items() if kind != "since_crawl")
        lines["Changes"] = f"{counts} since crawl {changes.since_crawl}."
    elif crawl.state == "finished":
        lines["Changes"] = "None yet: this is the first crawl of this population."
    if crawl.error:
        lines["Error"] = crawl.error
    return lines


def describe_proof(crawl: Crawl) -> str:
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


def proof_record(crawl: Crawl) -> dict[str, Any]:
    return {
        "verdict": crawl.verdict,
        "counted": crawl.counted,
        "read": crawl.read,
        "recovered": crawl.recovered,
        "unreadable": crawl.unreadable,
        "unreadable_allowed": crawl.unreadable_allowed,
        "undecided": crawl.undecided,
        "undecided_allowed": crawl.unreadable_allowed,
        "missing": crawl.missing,
        "missing_allowed": crawl.missing_allowed,
        "gaps": [asdict(gap) for gap in crawl.gaps],
        "known_and_missing": list(crawl.missing_names),
        "whole_population": crawl.exhausted and (crawl.rows or 0) < crawl.target,
    }


def crawl_record(crawl: Crawl) -> dict[str, Any]:
    """What the status and the manifest share."""
    return {
        "crawl": crawl.id,
        "query": crawl.query,
        "target": crawl.target,
        "started_at": iso(crawl.started_at),
        "finished_at": crawl.finished_at and iso(crawl.finished_at),
        "rows": crawl.rows,
        "lowest_star_count": crawl.lowest_stars,
        "proof": proof_record(crawl),
    }


def state_of(crawl: Crawl) -> str:
    """An unfinished crawl that no process runs is interrupted, whether it was killed or ended on an error."""
    if crawl.state == "unfinished":
        return "running" if crawl.running else "interrupted"
    return crawl.state


def status_record(crawl: Crawl) -> dict[str, Any]:
    return crawl_record(crawl) | {
        "state": state_of(crawl),
        "error": crawl.error,
        "attempts": crawl.attempts,
        "progress": {"ranges": crawl.ranges, "ranges_done": crawl.ranges_done, "active_at": iso(crawl.active_at)},
        "changes": crawl.changes and asdict(crawl.changes),
        **crawl.cost_record(),
    }


def markdown_text(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!#@]", lambda match: f"\\{match[0]}", str(text))


def append_markdown(path: Path, lines: dict[str, str]) -> None:
    items = "".join(f"- **{label}:** {markdown_text(text.replace('`', chr(39)))}\n" for label, text in lines.items())
    with path.open("a", encoding="utf-8") as file:
        file.write(f"### ghcrawl\n\n{items}\n")

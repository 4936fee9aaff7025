"""Compares a list's file, as it is now, with what its last sync found. Nothing here asks GitHub."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, timedelta

from ghcrawl_dagster.postgres.questions.entry_states import EntryState
from ghcrawl_dagster.sync.list_files import Entry
from ghcrawl_dagster.values.lists import Outcome


@dataclass(frozen=True)
class Finding:
    line: int
    entry: str
    finding: str  # This is gone, renamed, archived, stale, duplicate or unread.
    now: str | None  # This is the present name, if there is one and it is known.
    detail: str


def audit(entries: Sequence[Entry], states: Mapping[str, EntryState], stale_after: timedelta) -> list[Finding]:
    """Returns the findings in the order of the file. One line can have several."""
    findings = []
    first_entries: dict[str, Entry] = {}
    for entry in entries:
        state = states.get(entry.key)
        problems = list(_problems(entry, state, stale_after))

        # Two names that stand for one repository, such as its old name and its new one, are duplicates too.
        identity = state.github_id if state and state.github_id else entry.key
        first_entry = first_entries.setdefault(identity, entry)
        if first_entry is not entry:
            problems.append(("duplicate", f"It is on line {first_entry.line} too."))

        now = state.present_name if state and state.outcome is not Outcome.GONE else None
        findings += [Finding(entry.line, entry.typed, finding, now, detail) for finding, detail in problems]
    return findings


def _problems(entry: Entry, state: EntryState | None, stale_after: timedelta) -> Iterator[tuple[str, str]]:
    """Yields the name and the explanation of each finding about one entry."""
    if not state:
        is_usable = entry.github_id or entry.name.is_valid
        yield "unread", "No sync has read it yet." if is_usable else "It is no owner/name, owner or URL."
    elif state.outcome is Outcome.GONE:
        yield (
            "gone",
            "It was deleted or made private." if state.github_id else "GitHub has nothing public by that name.",
        )
    elif state.outcome is Outcome.UNREAD:
        yield "unread", "The last sync could not read it."
    else:
        if state.present_name and state.present_name.lower() != str(entry.name).lower():
            yield "renamed", f"It is now {state.present_name}."
        if state.is_archived:
            yield "archived", "Its owner has archived it."
        yield from _push_problems(state, stale_after)


def _push_problems(state: EntryState, stale_after: timedelta) -> Iterator[tuple[str, str]]:
    if not state.pushed_at:  # The entry names an owner.
        return
    if not state.details_read_at:
        yield "unread", "Its details could not be read, so its last push is not known."
    elif state.details_read_at - state.pushed_at > stale_after:
        yield "stale", f"Nothing has been pushed since {state.pushed_at.astimezone(UTC):%Y-%m-%d}."

"""Compares a list's file, as it is now, with what its last sync found. Nothing here asks GitHub."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import UTC, timedelta

from ghcrawl_dagster.postgres.questions.entry_states import EntryState
from ghcrawl_dagster.sync.list_files import Entry
from ghcrawl_dagster.values.lists import Outcome

# This finds "packages/cli" in a URL that ends in /tree/main/packages/cli. A link to the README is one to the whole.
_PATH_IN_REPOSITORY = re.compile(r"/(?:tree|blob)/[^/]+/(?!readme\b)(?P<path>[^#?]+)", re.IGNORECASE)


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
    first_entries: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        state = states.get(entry.key)
        problems = list(_problems(entry, state, stale_after))

        if not entry.is_mention:
            first_entry = first_entries.setdefault(_identity(entry, state), entry)
            if first_entry is not entry:
                problems.append(("duplicate", f"It is on line {first_entry.line} too."))

        now = state.present_name if state and state.outcome is not Outcome.GONE else None
        findings += [Finding(entry.line, entry.typed, finding, now, detail) for finding, detail in problems]
    return findings


def _identity(entry: Entry, state: EntryState | None) -> tuple[str, str]:
    """An old name and a new one stand for the same thing, but two folders of one repository do not."""
    path = _PATH_IN_REPOSITORY.search(entry.typed)
    return (state and state.github_id) or entry.key, path["path"].strip("/") if path else ""


def _problems(entry: Entry, state: EntryState | None, stale_after: timedelta) -> Iterator[tuple[str, str]]:
    """Yields the name and the explanation of each finding about one entry."""
    if not state:
        is_usable = entry.github_id or entry.name.is_valid
        yield "unread", "No sync has read it yet." if is_usable else "It is no owner/name, owner or URL."
    elif state.outcome is Outcome.GONE and state.github_id:
        yield "gone", "It was deleted or made private. To follow a new holder of the name, sync once without the line."
    elif state.outcome is Outcome.GONE:
        yield "gone", "GitHub has nothing public by that name."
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


def has_changed(entries: Sequence[Entry], synced_keys: Set[str], host: str) -> bool:
    """Says whether a file names anything that its last sync did not, or the other way round."""
    usable_keys = {entry.key for entry in entries if entry.is_on(host) and (entry.github_id or entry.name.is_valid)}
    return not usable_keys <= synced_keys <= {entry.key for entry in entries}

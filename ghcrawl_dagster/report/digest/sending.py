"""Sends each address the digests that are due to it, so that it gets each period once.

A digest is due when the data has moved on by a whole period since the last one. It then begins where that one ended.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres import digests
from ghcrawl_dagster.postgres.connection import Lock
from ghcrawl_dagster.postgres.digests import Sent
from ghcrawl_dagster.postgres.writing.batches import commit, last_commit
from ghcrawl_dagster.report.changes import MAX_MOVERS, overview_of
from ghcrawl_dagster.report.choice.which_rows import Subjects
from ghcrawl_dagster.report.digest.delivery import Recipient
from ghcrawl_dagster.report.digest.text import Digest, digest_of
from ghcrawl_dagster.settings.digest import DigestSettings
from ghcrawl_dagster.values.days import start_of_span

_ANY_DAY = date(2001, 1, 1)


def write_digest(subjects: Subjects, since: str, min_gain: int, made_up: bool) -> Digest:
    database = subjects.main.database
    with database.snapshot():
        return digest_of(overview_of(subjects, since, made_up, database.clock.utcnow()), min_gain)


def start_of_period(span: str, last_day: date) -> date:
    first_day = start_of_span(span, last_day)
    if not first_day or first_day == last_day:
        raise GhcrawlError(
            f"GHCRAWL_DIGEST_SINCE (--since): a digest is sent once in each period, so it takes a span such as 1d, 7d "
            f"or 1mo, not '{one_line(span)}'."
        )
    return first_day


def send_due_digests(
    subjects: Subjects, settings: DigestSettings, recipients: Sequence[Recipient], tell: Callable[[str], None]
) -> None:
    """Tells what became of each address. One that fails does not hold up the others, and raises at the end."""
    database = subjects.main.database
    if not database.hold(Lock.DIGEST, 0):
        raise GhcrawlError("Another command is sending a digest. Try again when it has ended.")
    problems = []
    try:
        for recipient in recipients:
            try:
                tell(_send_if_due(subjects, settings, recipient))
            except GhcrawlError as error:
                problems.append(str(error))
    finally:
        database.release(Lock.DIGEST)
    if problems:
        raise GhcrawlError(" ".join([*problems, "The next run tries again."]))


def _send_if_due(subjects: Subjects, settings: DigestSettings, recipient: Recipient) -> str:
    database = subjects.main.database
    last_day = subjects.main.day
    first_day = start_of_period(settings.since, last_day)
    subject = _subject_key(subjects, settings.since)
    last = digests.last_sent(database, subject, recipient.address_hash)
    if last and last.until > first_day:
        return f"Nothing is due to {recipient}, which has had the digest up to {last.until}."

    with database.snapshot():
        digest, sent = _digest_after(last, subjects, settings)
    recipient.send(digest.title, (digest.body(max_lines) for max_lines in range(MAX_MOVERS, 0, -1)))
    commit(database, [digests.record_sent(subject, recipient.address_hash, sent)])
    return f"Sent “{digest.title}” to {recipient}."


def _digest_after(last: Sent | None, subjects: Subjects, settings: DigestSettings) -> tuple[Digest, Sent]:
    """Returns the digest that goes on from the last one, and how far it reaches itself."""
    main = subjects.main
    now = main.database.clock.utcnow()
    since = _since(last.until if last else None, settings.since, main.day)
    if not subjects.watched:
        overview = overview_of(subjects, since, made_up=False, now=now)
        return digest_of(overview, settings.min_gain), Sent(main.day, None, None)

    list_day = subjects.watched.day
    if last and last.list_until and last.list_until >= list_day:
        overview = overview_of(replace(subjects, watched=None), since, made_up=False, now=now)
        digest = digest_of(overview, settings.min_gain)
        notice = f"The watch list is left out, because it has not been synced since {list_day}."
        return replace(digest, paragraphs=[*digest.paragraphs, notice]), replace(last, until=main.day)

    list_since = _since(last.list_until if last else None, settings.since, list_day)
    overview = overview_of(subjects, since, made_up=False, now=now, list_since=list_since)
    digest = digest_of(overview, settings.min_gain, releases_stored_after=last.list_sent_in if last else None)
    return digest, Sent(main.day, list_day, last_commit(main.database))


def _since(sent_until: date | None, span: str, last_day: date) -> str:
    """Returns the value for `--since`. A span is kept where it fits, since past stars count it in other days."""
    return span if sent_until in (None, start_of_period(span, last_day)) else str(sent_until)


def _subject_key(subjects: Subjects, span: str) -> str:
    """Two digests with the same key are the same series. `7d` and `1w` have the same length."""
    crawl = subjects.main.crawl
    watch_list = subjects.watched.watch_list if subjects.watched else None
    subject = {
        "query": crawl.query if crawl else None,
        "list": watch_list.name if watch_list else None,
        "filter": subjects.main.filter.text,
        "days": (_ANY_DAY - start_of_period(span, _ANY_DAY)).days,
    }
    return hashlib.sha256(json.dumps(subject).encode()).hexdigest()

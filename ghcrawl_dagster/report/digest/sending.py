"""Sends each address the digests that are due to it, so that it gets each period once.

A digest is due when the data has moved on by a whole period since the last one. It then begins where that one ended.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from datetime import date

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres import digests
from ghcrawl_dagster.postgres.batches import commit
from ghcrawl_dagster.postgres.connection import Lock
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
    sent_until = digests.sent_until(database, subject, recipient.address_hash)
    if sent_until and sent_until > first_day:
        return f"Nothing is due to {recipient}, which has had the digest up to {sent_until}."

    is_late = sent_until is not None and sent_until < first_day
    digest = write_digest(subjects, str(sent_until) if is_late else settings.since, settings.min_gain, made_up=False)
    recipient.send(digest.title, (digest.body(max_lines) for max_lines in range(MAX_MOVERS, 0, -1)))
    commit(database, [digests.record_sent(subject, recipient.address_hash, last_day)])
    return f"Sent “{digest.title}” to {recipient}."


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

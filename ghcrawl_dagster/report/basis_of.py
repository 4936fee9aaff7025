"""Works out the basis of each kind of answer, from a crawl's verdict, a list's last sync and the ledger."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.questions.comparison import Comparison
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.postgres.questions.watched_gains import WatchedGains
from ghcrawl_dagster.postgres.server import stored_endpoint
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.report.basis import COMPLETE, INCOMPLETE, MADE_UP, Basis
from ghcrawl_dagster.report.summary import state_of
from ghcrawl_dagster.values.crawls import Crawl
from ghcrawl_dagster.values.growth import OBSERVED, RepositoryHistory
from ghcrawl_dagster.values.lists import UNNAMED, WatchList, describe_list
from ghcrawl_dagster.values.readings import CURRENT_FOR, Reading
from ghcrawl_dagster.values.wording import duration, population

_NAMED = 5


def rows(chosen: Selection, made_up: bool, now: datetime | None = None, details: bool = False) -> Basis:
    """With `now`, it also says how old they are and what has happened since. Without, it never changes."""
    if isinstance(chosen.result, Crawl):
        basis = crawl(chosen.result, made_up)
        if now:
            basis = replace(basis, notices=_since_the_crawl(CrawlStore(chosen.database), chosen.result, now))
    else:
        basis = watch_list(chosen.database, chosen.result, made_up, now)

    missing = list(basis.missing)
    if chosen.unjudged:
        missing.append(
            f"The filter could not judge {chosen.unjudged:,} of the rows, whose details were not read or are too old. "
            "They are left out."
        )
    if details and chosen.without_details:
        missing.append(
            f"The details of {chosen.without_details:,} of the {chosen.unfiltered_size:,} repositories were not read "
            "or are too old, and are empty."
        )
    subject = f"{basis.subject}, narrowed to `{chosen.filter.text}`" if chosen.filter.text else basis.subject
    return replace(basis, subject=subject, missing=missing)


def crawl(finished: Crawl, made_up: bool) -> Basis:
    reasons = {
        "counted by GitHub but never returned": finished.missing,
        "closed to the token that read them": finished.unreadable,
        "known before but no longer found by search": finished.undecided,
    }
    missing = []
    if total := sum(reasons.values()):
        listed = "; ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
        missing.append(f"Up to {total:,} may be missing from the ranking ({listed}).")
    if finished.missing_names:
        missing.append(finished.describe_missing_names())
    return Basis(
        f"{finished.extent} of {population(finished.query)}",
        MADE_UP if made_up else finished.endpoint,
        finished.verdict,
        finished.started_at,
        finished.finished_at,
        crawl=finished.id,
        query=finished.query,
        missing=missing,
    )


def watch_list(database: Database, synced: WatchList, made_up: bool, now: datetime | None) -> Basis:
    missing = list(synced.problems[:_NAMED])
    if synced.problem_count > _NAMED:
        missing.append(f"{synced.problem_count - _NAMED:,} more entries could not be read.")

    notices = []
    if synced.name == UNNAMED:
        notices.append("This is the list that an earlier release synced last, whichever file that was.")
    if now and now - synced.synced_at > CURRENT_FOR:
        notices.append(f"It was last synced on {synced.day}, {_age(synced.synced_at, now)} ago.")
    (latest,) = SyncStore(database).latest(1, "list", synced.name)
    if latest.state != "finished":
        which = f"Sync {latest.id}" if latest.id == synced.sync_id else f"A later sync, {latest.id},"
        happened = f"failed: {latest.error}" if latest.error else f"is {latest.state}."
        notices.append(f"{which} {happened}")
    return Basis(
        describe_list(synced.name),
        _source(database, made_up),
        INCOMPLETE if missing else COMPLETE,
        synced.synced_at,
        sync=synced.sync_id,
        list_name=synced.name or None,
        missing=missing,
        notices=notices,
    )


def comparison(basis: Basis, compared: Comparison) -> Basis:
    """`basis` is that of the later crawl's rows."""
    later, earlier = compared.crawl, compared.earlier
    missing = list(basis.missing)
    notices = list(basis.notices)
    if earlier.reach < (later.rows or 0):
        missing.append(
            f"Crawl {earlier.id} covers only the top {earlier.target:,}, so nothing below that has a known gain."
        )
    if newly_read := compared.newly_read():
        names = _some_of([f"{mover.owner}/{mover.name}" for mover in newly_read])
        missing.append(
            f"Crawl {earlier.id} may have been unable to read these, so they have no known gain and are not counted as "
            f"newcomers: {names}."
        )
    if earlier.day == later.day:
        notices.append(f"No earlier day has a crawl, so this compares two crawls of {later.day}.")
    return replace(basis, missing=missing, notices=notices, compared_with=crawl(earlier, basis.source == MADE_UP))


def watched_gains(basis: Basis, gains: WatchedGains) -> Basis:
    """`basis` is that of the list's rows."""
    groups = gains.groups
    unknown = sum(group.size for group in groups if not group.source)
    other_days = sum(
        group.size
        for group in groups
        if group.source == OBSERVED and (group.since, group.until) != (gains.since, gains.until)
    )
    missing = list(basis.missing)
    if unknown:
        missing.append(
            f"No gain is known yet for {unknown:,} of {gains.chosen.size:,}, which were not read on two days, "
            "and whose past stars are missing, old or at odds with the observed counts."
        )
    if other_days:
        missing.append(
            f"{other_days:,} of {gains.chosen.size:,} were not read on both {gains.since} and {gains.until}, so their "
            "gains are between the days that were read."
        )
    return replace(basis, missing=missing)


def activity(database: Database, name: str, reading: Reading, made_up: bool, now: datetime) -> Basis:
    missing = _shortfalls("The copy of its activity", reading, now)
    if reading.covers_from:
        missing.append(
            f"Only the items updated since {reading.covers_from:%Y-%m-%d} were read, so earlier months are partial."
        )
    notices = []
    if reading.read_in_full_at:
        notices.append(f"It was last read in full on {reading.read_in_full_at:%Y-%m-%d}.")
    return Basis(
        f"the activity of {name}",
        _source(database, made_up),
        INCOMPLETE if missing else COMPLETE,
        reading.read_at,
        missing=missing,
        notices=notices,
    )


def history(database: Database, found: RepositoryHistory, made_up: bool, now: datetime) -> Basis:
    name = f"{found.owner}/{found.name}"
    missing = []
    if found.gone_at:
        missing.append(f"{name} was found deleted or private on {found.gone_at:%Y-%m-%d}.")
    elif now - found.last_read_at > CURRENT_FOR:
        missing.append(f"{name} was last read {_age(found.last_read_at, now)} ago.")
    if found.past_stars and not found.gone_at:
        missing += _shortfalls(f"The record of the past stars of {name}", found.past_stars, now)
    verdict = INCOMPLETE if missing else COMPLETE
    return Basis(f"the stars of {name}", _source(database, made_up), verdict, found.last_read_at, missing=missing)


def _shortfalls(what: str, reading: Reading, now: datetime) -> list[str]:
    found = []
    if not reading.is_complete:
        found.append(f"{what} is not complete: {reading.problem}.")
    if reading.read_at and reading.is_stale(now):
        found.append(f"{what} ends on {reading.read_at:%Y-%m-%d}, {_age(reading.read_at, now)} ago.")
    return found


def _since_the_crawl(crawls: CrawlStore, finished: Crawl, now: datetime) -> list[str]:
    later = crawls.after(finished)
    unfinished = [each for each in later if each.state != "finished"]
    smaller = [each for each in later if each.state == "finished"]
    finished_at = finished.finished_at or now

    found = []
    if unfinished or now - finished_at > CURRENT_FOR:
        found.append(f"It is {_age(finished_at, now)} old.")
    if unfinished:
        last = unfinished[0]
        happened = "failed its proof" if last.state == "failed" else f"is {state_of(last)}"
        others = f", and {len(unfinished) - 1} more did not finish" if len(unfinished) > 1 else ""
        found.append(f"Since then, crawl {last.id} ({last.day}) {happened}{others}.")
    if smaller:
        found.append(
            f"Crawl {smaller[0].id} is later, but covers only the top {smaller[0].target:,}, so crawl {finished.id} "
            "stands for the day."
        )
    before = next(iter(crawls.earlier(finished)), None)
    if before and before.reach > finished.reach:
        found.append(
            f"This covers only the top {finished.target:,}; crawl {before.id} ({before.day}) has {before.rows:,}."
        )
    return found


def _source(database: Database, made_up: bool) -> str:
    return MADE_UP if made_up else stored_endpoint(database) or ""


def _age(moment: datetime, now: datetime) -> str:
    return duration(max((now - moment).total_seconds(), 0))


def _some_of(names: Sequence[str]) -> str:
    more = f", and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more

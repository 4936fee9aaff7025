"""Builds the `Basis` of each kind of answer, from a crawl's verdict, a watch list's last sync and the ledger.

The module's name is meant to be read with the function's, as in `basis_of.crawl(...)`. In each function, `made_up` says
that the data came from the simulator.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime

from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.crawl.crawls import CrawlStore
from ghcrawl_dagster.postgres.ledger import readings_of
from ghcrawl_dagster.postgres.questions.comparison import Comparison
from ghcrawl_dagster.postgres.questions.list_tables import member_ids
from ghcrawl_dagster.postgres.questions.observed_gains import ObservedGains
from ghcrawl_dagster.postgres.questions.selection import Selection
from ghcrawl_dagster.postgres.server import stored_endpoint
from ghcrawl_dagster.postgres.sync.syncs import SyncStore
from ghcrawl_dagster.report.basis import COMPLETE, INCOMPLETE, MADE_UP, Basis
from ghcrawl_dagster.report.summary import state_of
from ghcrawl_dagster.values.crawl.crawls import Crawl
from ghcrawl_dagster.values.lists import UNNAMED, WatchList, describe_list
from ghcrawl_dagster.values.metrics import PART_BY_METRIC, STARS
from ghcrawl_dagster.values.readings import ACTIVITY, CURRENT_FOR, Reading, command_that_reads
from ghcrawl_dagster.values.stars.growth import OBSERVED, RepositoryHistory
from ghcrawl_dagster.values.stars.removed_stars import large_removal
from ghcrawl_dagster.values.wording import duration, list_some, population

_MAX_LISTED = 5  # A basis lists this many problems, and only counts the rest.


def rows(
    selection: Selection, made_up: bool, now: datetime | None = None, details: bool = False, is_public: bool = False
) -> Basis:
    """The basis of the chosen rows of a crawl or a watch list.

    With `now`, it also says how old the rows are and which crawls came later. Without `now`, a crawl's basis is the
    same on any day. `details` says that the answer includes the columns of details.
    """
    if isinstance(selection.result, Crawl):
        basis = crawl(selection.result, made_up)
        if now:
            basis = replace(basis, notices=_crawl_notices(CrawlStore(selection.database), selection.result, now))
    else:
        basis = watch_list(selection.database, selection.result, made_up, now, is_public)

    missing = list(basis.missing)
    if selection.unjudged:
        missing.append(
            f"The filter could not judge {selection.unjudged:,} of the rows, whose "
            f"{' or '.join(selection.filter.parts)} were not read, are too old, or are not known to GitHub. They are "
            "left out."
        )
    if unranked_count := selection.group_members_outside():
        missing.append(
            f"{unranked_count:,} repositories of these groups are not in this crawl. Add --watched to include them."
        )
    if details and selection.without_details:
        missing.append(
            f"The details of {selection.without_details:,} of the {selection.unfiltered_size:,} repositories were "
            "not read or are too old, and are empty."
        )
    notices = list(basis.notices)
    for part, day in selection.oldest_days_filtered_by.items():
        if selection.day - day > CURRENT_FOR:
            notices.append(f"The filter used {part} that were read as early as {day}.")
    subject = basis.subject
    if selection.filter.text:
        subject += f", narrowed to `{selection.filter.text}`"
    return replace(basis, subject=subject, missing=missing, notices=notices)


def crawl(finished: Crawl, made_up: bool) -> Basis:
    """The basis of a finished crawl, with the repositories that its ranking may lack."""
    count_by_reason = {
        "counted by GitHub but never returned": finished.missing,
        "closed to the token that read them": finished.unreadable,
        "known before but no longer found by search": finished.undecided,
    }
    total = sum(count_by_reason.values())
    missing = []
    if total:
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in count_by_reason.items() if count)
        missing.append(f"Up to {total:,} may be missing from the ranking ({reasons}).")
    if finished.missing_names:
        missing.append(finished.describe_missing_names())
    return Basis(
        subject=f"{finished.extent} of {population(finished.query)}",
        source=MADE_UP if made_up else finished.endpoint,
        verdict=finished.verdict,
        started_at=finished.started_at,
        finished_at=finished.finished_at,
        crawl=finished.id,
        query=finished.query,
        missing=missing,
    )


def watch_list(
    database: Database, synced: WatchList, made_up: bool, now: datetime | None, is_public: bool = False
) -> Basis:
    """The basis of a watch list as it was last synced. With `now`, it also says if that was long ago.

    An entry that could not be read may name a private repository. So with `is_public`, none is named and no error is
    quoted.
    """
    missing = [] if is_public else list(synced.problems[:_MAX_LISTED])
    if is_public and synced.problem_count:
        missing.append(f"{synced.problem_count:,} of the list's entries could not be read; `ghcrawl audit` names them.")
    elif synced.problem_count > _MAX_LISTED:
        missing.append(f"{synced.problem_count - _MAX_LISTED:,} more entries could not be read.")

    notices = []
    if synced.name == UNNAMED:
        notices.append("This is the list that an earlier release synced last, whichever file that was.")
    if now and now - synced.synced_at > CURRENT_FOR:
        notices.append(f"It was last synced on {synced.day}, {_age(synced.synced_at, now)} ago.")
    (latest_sync,) = SyncStore(database).latest(1, "list", synced.name)
    if latest_sync.state != "finished":
        is_same_sync = latest_sync.id == synced.sync_id
        sync_name = f"Sync {latest_sync.id}" if is_same_sync else f"A later sync, {latest_sync.id},"
        outcome = f"is {latest_sync.state}."
        if latest_sync.error:
            outcome = "failed." if is_public else f"failed: {latest_sync.error}"
        notices.append(f"{sync_name} {outcome}")
    return Basis(
        subject=describe_list(synced.name),
        source=_source(database, made_up),
        verdict=INCOMPLETE if missing else COMPLETE,
        started_at=synced.synced_at,
        sync=synced.sync_id,
        list_name=synced.name or None,
        missing=missing,
        notices=notices,
    )


def comparison(basis: Basis, compared: Comparison) -> Basis:
    """Extend the basis of the later crawl's rows with what the comparison of two crawls lacks."""
    later = compared.crawl
    earlier = compared.earlier
    missing = list(basis.missing)
    if earlier.reach < (later.rows or 0):
        missing.append(
            f"Crawl {earlier.id} covers only the top {earlier.target:,}, so nothing below that has a known gain."
        )
    if newly_read := compared.newly_read():
        names = list_some([f"{mover.owner}/{mover.name}" for mover in newly_read])
        missing.append(
            f"Crawl {earlier.id} may have been unable to read these, so they have no known gain and are not counted as "
            f"newcomers: {names}."
        )

    notices = list(basis.notices)
    if earlier.day == later.day:
        notices.append(f"No earlier day has a crawl, so this compares two crawls of {later.day}.")
    if CrawlStore(compared.selection.database).pruned_days(later.query, earlier.day, later.day):
        notices.append(
            f"Some crawls after {earlier.day} were pruned. The gains are over the {(later.day - earlier.day).days:,} "
            "days since then, and a burst on a pruned day does not show."
        )
    earlier_basis = crawl(earlier, made_up=basis.source == MADE_UP)
    return replace(basis, missing=missing, notices=notices, compared_with=earlier_basis)


def observed_gains(basis: Basis, gains: ObservedGains) -> Basis:
    """Extend the basis of some rows with how many of their gains are unknown or cover other days."""
    unknown_count = 0
    other_period_count = 0
    for covered in gains.coverage:
        has_other_period = covered.since != gains.since or covered.until != gains.until
        if not covered.source:
            unknown_count += covered.size
        elif covered.source == OBSERVED and has_other_period:
            other_period_count += covered.size

    missing = list(basis.missing)
    unknown = f"No gain is known yet for {unknown_count:,} of {gains.selection.size:,}"
    if unknown_count and gains.metric == STARS:
        missing.append(
            f"{unknown}, which were not read on two days, and whose past stars are missing, old or at odds with the "
            "observed counts."
        )
    elif unknown_count:
        command = command_that_reads(PART_BY_METRIC[gains.metric], is_watched=bool(gains.selection.watch_list))
        missing.append(
            f"{unknown}, whose {gains.metric} were not counted on two days, one of them after {gains.since}. "
            f"`{command}` counts them."
        )
    if other_period_count:
        missing.append(
            f"{other_period_count:,} of {gains.selection.size:,} were not read on both {gains.since} and "
            f"{gains.until}, so their gains are between the days that were read."
        )
    if unusual_count := sum(covered.size for covered in gains.unusual):
        missing.append(
            f"The gains of {unusual_count:,} are over quite other days than most. They are left out of the sums of "
            "owners and groups, and those over more days are listed last."
        )
    return replace(basis, missing=missing)


def groups(basis: Basis, selection: Selection) -> Basis:
    """Extend the basis of a watch list's rows with how many of them no total by group includes."""
    grouped_ids = {database_id for ids in selection.groups().values() for database_id in ids}
    ungrouped_count = selection.size - len(grouped_ids)
    if not ungrouped_count:
        return basis
    return replace(basis, notices=[*basis.notices, f"{ungrouped_count:,} of {selection.size:,} are in no group."])


def activity(database: Database, name: str, reading: Reading, made_up: bool, now: datetime) -> Basis:
    """The basis of one repository's issues and pull requests. `reading` is their row in the ledger."""
    missing = _reading_problems("The copy of its activity", reading, now)
    if reading.covers_from:
        missing.append(
            f"Only the items updated since {reading.covers_from:%Y-%m-%d} were read, so earlier months are partial."
        )
    notices = []
    if reading.read_in_full_at:
        notices.append(f"It was last read in full on {reading.read_in_full_at:%Y-%m-%d}.")
    return Basis(
        subject=f"the activity of {name}",
        source=_source(database, made_up),
        verdict=INCOMPLETE if missing else COMPLETE,
        started_at=reading.read_at,
        missing=missing,
        notices=notices,
    )


def with_activity(basis: Basis, selection: Selection, needs_bodies: bool) -> Basis:
    """Extend the basis of a list's rows with how many of them lack a complete copy of their activity."""
    assert selection.watch_list, "only a list has activity"
    ids = member_ids(selection.database, selection.watch_list)
    copies = readings_of(selection.database, ACTIVITY, ids).values()
    complete = [copy for copy in copies if copy.is_complete]
    count_by_problem = {
        "was never read; `ghcrawl sync --activity` reads it": len(ids) - len(copies),
        "is not complete": len(copies) - len(complete),
        "is older than the list's last sync": sum(copy.is_stale(selection.watch_list.synced_at) for copy in complete),
        "was read only from a date on": sum(bool(copy.covers_from) for copy in complete),
        "was read without bodies": sum(copy.lacks_bodies for copy in complete) if needs_bodies else 0,
    }
    missing = list(basis.missing)
    for problem, count in count_by_problem.items():
        if count:
            missing.append(f"The activity of {count:,} of the {len(ids):,} repositories {problem}.")

    # The ledger is shared by all lists, so another list's sync may have set the bots.
    notices = list(basis.notices)
    if with_bots_count := sum(bool(copy.settings.get("bots")) for copy in copies):
        notices.append(
            f"In {with_bots_count:,} of the {len(ids):,} repositories, some ordinary accounts count as bots, so their "
            "posts are no replies. The last sync of that activity, by this list or another, named them in `--bots`."
        )
    return replace(basis, verdict=INCOMPLETE if missing else COMPLETE, missing=missing, notices=notices)


def history(database: Database, repository: RepositoryHistory, made_up: bool, now: datetime) -> Basis:
    """The basis of one repository's stars over time."""
    name = f"{repository.owner}/{repository.name}"
    missing = []
    if repository.gone_at:
        missing.append(f"{name} was found deleted or private on {repository.gone_at:%Y-%m-%d}.")
    else:
        if now - repository.last_read_at > CURRENT_FOR:
            missing.append(f"{name} was last read {_age(repository.last_read_at, now)} ago.")
        if repository.past_stars:
            missing += _reading_problems(f"The record of the past stars of {name}", repository.past_stars, now)
    notices = []
    if removal := large_removal(repository):
        notices.append(
            f"At least {removal.stars:,} of the stars that {name} had on {removal.day} were removed later. Past stars "
            "show neither their arrival nor their loss."
        )
    return Basis(
        subject=f"the stars of {name}",
        source=_source(database, made_up),
        verdict=INCOMPLETE if missing else COMPLETE,
        started_at=repository.last_read_at,
        missing=missing,
        notices=notices,
    )


def with_pruning(basis: Basis, crawls: CrawlStore, query: str, first_day: date) -> Basis:
    """Extend the basis of an unwatched repository's stars with the days that it lacks from `first_day` on."""
    days = crawls.pruned_days(query, first_day, date.max)
    if not days:
        return basis
    notice = (
        f"The crawls of {len(days):,} days up to {max(days)} were pruned, so about one a week remains of that time."
    )
    return replace(basis, notices=[*basis.notices, notice])


def other_parts(basis: Basis, name: str, readings: Mapping[str, Reading], now: datetime) -> Basis:
    """Extend the basis of a repository's stars with what is wrong with the other parts that an answer shows."""
    missing = list(basis.missing)
    notices = list(basis.notices)
    for part, reading in readings.items():
        if reading.read_at and not reading.is_stale(now) and now - reading.read_at > CURRENT_FOR:
            notices.append(f"The {part} of {name} were read on {reading.read_at:%Y-%m-%d}.")
        missing += _reading_problems(f"The record of the {part} of {name}", reading, now)
        if reading.is_complete and reading.problem:
            missing.append(f"Of the {part} of {name}, a count is not known: {reading.problem}.")
    return replace(basis, verdict=INCOMPLETE if missing else COMPLETE, missing=missing, notices=notices)


def with_members(basis: Basis, member_bases: Collection[Basis]) -> Basis:
    """Extend the basis of some rows with what there is to say about the histories of those that an answer shows."""
    missing = [sentence for member in member_bases for sentence in member.missing]
    notices = [sentence for member in member_bases for sentence in member.notices]
    return replace(
        basis, missing=[*basis.missing, *_first_few(missing)], notices=[*basis.notices, *_first_few(notices)]
    )


def _first_few(sentences: list[str]) -> list[str]:
    if len(sentences) <= _MAX_LISTED:
        return sentences
    return [*sentences[:_MAX_LISTED], f"There are {len(sentences) - _MAX_LISTED:,} more such cases."]


def _reading_problems(subject: str, reading: Reading, now: datetime) -> list[str]:
    """Sentences about `subject` that say if its row in the ledger is incomplete or stale."""
    problems = []
    if not reading.is_complete:
        problems.append(f"{subject} is not complete: {reading.problem}.")
    if reading.read_at and reading.is_stale(now):
        problems.append(f"{subject} ends on {reading.read_at:%Y-%m-%d}, {_age(reading.read_at, now)} ago.")
    return problems


def _crawl_notices(crawls: CrawlStore, finished: Crawl, now: datetime) -> list[str]:
    """Sentences that say if the crawl is old, why no later crawl is used, and if an earlier one was larger."""
    later_crawls = crawls.after(finished)  # The latest comes first.
    unfinished_crawls = [later for later in later_crawls if later.state != "finished"]
    # A later crawl that finished must be smaller, or it would have been chosen instead of this one.
    smaller_crawls = [later for later in later_crawls if later.state == "finished"]
    earlier_crawls = crawls.earlier(finished)
    finished_at = finished.finished_at or now

    notices = []
    if unfinished_crawls or now - finished_at > CURRENT_FOR:
        notices.append(f"It is {_age(finished_at, now)} old.")
    if unfinished_crawls:
        notices.append(_describe_unfinished(unfinished_crawls))
    if smaller_crawls:
        smaller = smaller_crawls[0]
        notices.append(
            f"Crawl {smaller.id} is later, but covers only the top {smaller.target:,}, so crawl {finished.id} "
            "stands for the day."
        )
    if earlier_crawls and earlier_crawls[0].reach > finished.reach:
        previous = earlier_crawls[0]
        notices.append(
            f"This covers only the top {finished.target:,}; crawl {previous.id} ({previous.day}) has {previous.rows:,}."
        )
    return notices


def _describe_unfinished(crawls: Sequence[Crawl]) -> str:
    latest, *others = crawls
    outcome = "failed its proof" if latest.state == "failed" else f"is {state_of(latest)}"
    if others:
        outcome += f", and {len(others)} more did not finish"
    return f"Since then, crawl {latest.id} ({latest.day}) {outcome}."


def _source(database: Database, made_up: bool) -> str:
    if made_up:
        return MADE_UP
    return stored_endpoint(database) or ""


def _age(moment: datetime, now: datetime) -> str:
    seconds = (now - moment).total_seconds()
    return duration(max(seconds, 0))

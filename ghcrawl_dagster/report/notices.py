"""What a reader should know before trusting the latest result: its age, and what has happened since."""

from datetime import datetime, timedelta

from ghcrawl_dagster.postgres.crawls import CrawlStore
from ghcrawl_dagster.postgres.selection import Selection
from ghcrawl_dagster.report.summary import duration, state_of
from ghcrawl_dagster.values.crawls import Crawl

_OLD = timedelta(days=1.5)


def notices(crawls: CrawlStore, crawl: Crawl, now: datetime) -> list[str]:
    found, later = [], crawls.after(crawl)
    age = now - (crawl.finished_at or now)
    if unfinished := [each for each in later if each.state != "finished"]:
        last, more = unfinished[0], len(unfinished) - 1
        happened = "failed its proof" if last.state == "failed" else f"is {state_of(last)}"
        others = f", and {more} more did not finish" if more else ""
        found.append(f"Since then, crawl {last.id} ({last.day}) {happened}{others}; `ghcrawl status` says more.")
    if found or age > _OLD:
        found.insert(
            0, f"This is crawl {crawl.id} of {crawl.day}, which is {duration(max(age.total_seconds(), 0))} old."
        )
    if smaller := [each for each in later if each.state == "finished"]:
        found.append(
            f"Crawl {smaller[0].id} is later, but covers only the top {smaller[0].target:,}, so crawl {crawl.id} "
            "stands for the day."
        )
    before = next(iter(crawls.earlier(crawl)), None)
    if before and before.reach > crawl.reach:
        found.append(
            f"This covers only the top {crawl.target:,}; crawl {before.id} ({before.day}) has {before.rows:,}."
        )
    return found


def coverage(crawl: Crawl, earlier: Crawl) -> list[str]:
    if earlier.reach >= (crawl.rows or 0):
        return []
    return [f"Crawl {earlier.id} covers only the top {earlier.target:,}, so nothing below that has a known gain."]


def stale_list(watched: Selection, now: datetime) -> list[str]:
    if not watched.synced_at or (age := now - watched.synced_at) <= _OLD:
        return []
    return [f"The watch list was last synced on {watched.synced_at:%Y-%m-%d}, {duration(age.total_seconds())} ago."]


def unjudged(chosen: Selection) -> list[str]:
    if not chosen.unjudged:
        return []
    return [
        f"The filter could not judge {chosen.unjudged:,} of the rows, whose details were not read. They are left out."
    ]

"""Draws tickets in rounds until enough repositories pass, and yields the batches that store them.

Each round reads from PostgreSQL what is left to do, so any process can resume a sample. The sample is always the first
repositories that pass, in the order of the tickets, so it does not depend on the size of the rounds.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.github.transport.dispatcher import Dispatcher
from ghcrawl_dagster.github.transport.steps import Steps, together
from ghcrawl_dagster.github.transport.tasks import side_by_side
from ghcrawl_dagster.postgres import samples
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster.postgres.writing.batches import Batch
from ghcrawl_dagster.sample.facts import read_facts
from ghcrawl_dagster.sample.frame import FEWEST_SLICES, Frame, count_frame, require_enough
from ghcrawl_dagster.sample.positions import OutdatedFrameError, SliceSearch
from ghcrawl_dagster.search.vetting import require_known_values
from ghcrawl_dagster.settings.sample import SampleSettings
from ghcrawl_dagster.values.crawl.ranges import Range
from ghcrawl_dagster.values.samples import Tally
from ghcrawl_dagster.values.usage import Progress

log = logging.getLogger(__name__)

# A frame that proves wrong is counted again in narrower slices, whose counts GitHub is more likely to finish.
_REFINEMENTS = (1, 4, 16)
_DRAWS_IN_FLIGHT_PER_SLOT = 120
# A round adds at most this multiple of the draws so far, since the share that passes is only roughly known.
_LARGEST_GROWTH = 3
# The sample fails if more draws than this are unreadable, and more than this share. A few can be bad luck.
_FEW_UNREADABLE = 3
_LARGEST_UNREADABLE_SHARE = 0.02


class Sampler:
    """Yields the batches of one sample. Each batch must be committed before the next is asked for."""

    def __init__(self, sample_id: int, wanted: SampleSettings, database: Database, github: Dispatcher) -> None:
        self._id = sample_id
        self._wanted = wanted
        self._store = samples.SampleStore(database)
        self._github = github
        self._unsaved: list[dict[str, object]] = []

    def batches(self) -> Iterator[Batch]:
        self._github.run(require_known_values(self._wanted.query))
        for refinement in _REFINEMENTS:
            frame = self._stored_frame()
            if not frame:
                frame = self._count_frame(FEWEST_SLICES * refinement)
                yield Batch([samples.save_frame(self._id, frame.slices)])
            try:
                yield from self._draw_until_complete(frame)
            except OutdatedFrameError as search:
                log.warning("The count of `%s` does not hold, so the draws so far are discarded.", search)
                yield Batch([samples.discard_frame(self._id)])
            else:
                return
        raise GhcrawlError(
            "GitHub's counts keep changing or contradicting each other, so no draw could be uniform. Run again later, "
            "or choose a population that changes more slowly."
        )

    def _stored_frame(self) -> Frame | None:
        slices = self._store.get(self._id).slices
        if not slices:
            return None
        span = self._wanted.query.span
        return Frame([Range(replace(span, first_created=first, last_created=last), n) for first, last, n in slices])

    def _count_frame(self, fewest_slices: int) -> Frame:
        query = self._wanted.query
        frame = self._github.run(count_frame(query, fewest_slices, self._now()))
        require_enough(frame, self._wanted.size, query)
        log.info("Search counts %s repositories.", f"{frame.size:,}")
        return frame

    def _draw_until_complete(self, frame: Frame) -> Iterator[Batch]:
        # A run that was stopped has left holes among its draws.
        last_draw = max(self._store.stored_draws(self._id), default=0)
        while True:
            yield from self._draw_up_to(last_draw, frame)
            yield Batch([samples.screen(self._id, self._wanted.filter)])
            tally = self._store.get(self._id).tally
            if problem := self._why_frame_is_useless(tally, has_tickets_left=last_draw < frame.ticket_count):
                # The cause may be mended, so a later run must not resume with these draws.
                yield Batch([samples.discard_frame(self._id)])
                raise GhcrawlError(problem)
            if tally.passed == self._wanted.size:
                yield Batch([samples.finish(self._id)])
                return
            self._require_budget(tally, frame)
            last_draw = min(last_draw + self._tickets_for_next_round(tally, frame), frame.ticket_count)

    def _why_frame_is_useless(self, tally: Tally, has_tickets_left: bool) -> str | None:
        if tally.unreadable > max(_FEW_UNREADABLE, _LARGEST_UNREADABLE_SHARE * tally.drawn):
            return (
                f"GitHub did not give {tally.unreadable:,} of the {tally.drawn:,} repositories that were drawn, or a "
                "value that the filter needs of them. A sample without them would be skewed. Try another token, or "
                "leave them out of --query."
            )
        if tally.passed < self._wanted.size and not has_tickets_left:
            which = "match the filter" if self._wanted.filter.conditions else "could be read"
            return (
                f"Cannot draw {self._wanted.size:,}: only {tally.passed:,} of all {tally.drawn:,} repositories {which}."
            )
        return None

    def _require_budget(self, tally: Tally, frame: Frame) -> None:
        """Stop when the budget is spent, or when even the highest likely share that passes would overspend it."""
        if not tally.drawn:
            return
        budget = self._wanted.max_draws
        draws_left = budget - tally.drawn
        _, most_passing = tally.passing_interval(frame.size)
        highest_likely_share = (most_passing - tally.passed) / max(frame.size - tally.drawn, 1)
        is_in_reach = tally.passed + highest_likely_share * draws_left >= self._wanted.size
        # If the budget covers the whole population, going on gives at least the exact number that pass.
        if draws_left > 0 and (is_in_reach or budget >= frame.size):
            return
        raise GhcrawlError(
            f"Only {tally.passed:,} of {tally.drawn:,} draws passed, so {self._wanted.size:,} would take more than the "
            f"budget of {budget:,} draws. Narrow --query, loosen --filter, or run again with a higher --max-draws, "
            "which goes on from here."
        )

    def _tickets_for_next_round(self, tally: Tally, frame: Frame) -> int:
        draws = float(self._wanted.size)
        if tally.drawn:
            draws_per_pass = tally.drawn / max(tally.passed, 1)
            draws_needed = (self._wanted.size - tally.passed) * draws_per_pass
            draws = min(draws_needed, _LARGEST_GROWTH * tally.drawn, self._wanted.max_draws - tally.drawn)
        return math.ceil(draws * frame.ticket_count / frame.size)

    def _draw_up_to(self, last_draw: int, frame: Frame) -> Iterator[Batch]:
        """Draw the tickets up to this one that are not stored yet. Those of one slice share their searches."""
        stored = self._store.stored_draws(self._id)
        draws_by_slice: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for draw, place in enumerate(islice(frame.places(self._wanted.seed), last_draw), start=1):
            if draw not in stored:
                draws_by_slice[place.slice_number][place.position] = draw

        done = len(stored)
        self._unsaved = []
        work = ((len(draws), self._draw_from(frame, number, draws)) for number, draws in draws_by_slice.items())
        for _ in side_by_side(self._github, work, _DRAWS_IN_FLIGHT_PER_SLOT, is_due=lambda: self._unsaved):
            draws = self._unsaved
            self._unsaved = []
            done += len(draws)
            if draws:
                yield Batch(samples.save_draws(self._id, draws), Progress("draws", done, last_draw))

    def _draw_from(self, frame: Frame, slice_number: int, draw_by_position: Mapping[int, int]) -> Steps[None]:
        search = SliceSearch(self._wanted.query, frame.slices[slice_number], frame.room_to_grow, self._now())
        finds = yield from search.find(list(draw_by_position))
        clock = self._github.clock
        all_facts = yield from together(read_facts(found, self._wanted.parts, clock) for found in finds.values())
        for position, facts in zip(finds, all_facts, strict=True):
            self._unsaved.append({"draw": draw_by_position[position], **facts})

    def _now(self) -> int:
        return int(self._github.clock.now())

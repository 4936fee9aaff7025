"""Reads the settings of a sample."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.query.filters import Filter, Vocabulary, read_filter
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.settings.variables import Variables
from ghcrawl_dagster.values import readings

_LARGEST_SAMPLE = 100_000
_MOST_DRAWS = 1_000_000
_DRAWS_PER_ROW = 20
_SMALLEST_BUDGET = 1_000
_SEED = re.compile(r"[+-]?\d{1,18}", re.ASCII)


@dataclass(frozen=True)
class SampleSettings:
    size: int
    seed: int
    query: Query
    filter: Filter
    parts: list[str]  # These are read of each drawn repository.
    max_draws: int


def read_sample(settings: Settings, today: date) -> SampleSettings:
    size = read_size(settings.variables)
    row_filter = read_screen(settings.variables, today)
    details = [readings.DETAILS] if settings.wants_details else []
    return SampleSettings(
        size=size,
        seed=read_seed(settings.variables),
        query=settings.query,
        filter=row_filter,
        parts=sorted({*row_filter.parts, *details}),
        max_draws=_read_max_draws(settings.variables, size),
    )


def read_size(variables: Variables) -> int:
    return variables.count("GHCRAWL_SAMPLE_SIZE", _LARGEST_SAMPLE, flag="--size")


def read_seed(variables: Variables) -> int:
    text = variables.text("GHCRAWL_SAMPLE_SEED")
    if not _SEED.fullmatch(text):
        raise variables.refusal("GHCRAWL_SAMPLE_SEED", "a whole number of at most 18 digits", flag="--seed")
    return int(text)


def read_screen(variables: Variables, today: date) -> Filter:
    return read_filter(variables.text("GHCRAWL_SAMPLE_FILTER"), Vocabulary(today, _refuse_language, _refuse_group))


def _refuse_language() -> Sequence[str]:
    raise GhcrawlError("--filter: put language: into --query, where search applies it before anything is drawn.")


def _refuse_group() -> Sequence[str]:
    raise GhcrawlError(
        "--filter: groups belong to a watch list. To sample one, use `ghcrawl export --watched --sample`."
    )


def read_budget(variables: Variables) -> int:
    return variables.count("GHCRAWL_SAMPLE_MAX_DRAWS", _MOST_DRAWS, flag="--max-draws")


def _read_max_draws(variables: Variables, size: int) -> int:
    if not variables.given("GHCRAWL_SAMPLE_MAX_DRAWS"):
        return min(max(_DRAWS_PER_ROW * size, _SMALLEST_BUDGET), _MOST_DRAWS)
    max_draws = read_budget(variables)
    if max_draws < size:
        raise variables.refusal("GHCRAWL_SAMPLE_MAX_DRAWS", f"at least the size, {size:,}", flag="--max-draws")
    return max_draws


def sample_output(settings: Settings) -> Path:
    path = settings.variables.path("GHCRAWL_SAMPLE_OUTPUT")
    if path.resolve() == settings.output.resolve():
        raise GhcrawlError(f"--output: {path} is the file of the daily export. Give the sample another name.")
    return path

"""Defines the unit of work that the steps of a copy hand to `Copier`, which runs many of them side by side."""

from typing import NamedTuple

from ghcrawl_dagster.github.transport.steps import Steps


class Task(NamedTuple):
    # This is about how many items the task asks for at a time. It limits how many tasks run at once.
    weight: int
    steps: Steps[None]

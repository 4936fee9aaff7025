"""Writes a sample of `ghcrawl sample` to a file, and describes it for its manifest and for the terminal."""

from pathlib import Path
from typing import Any

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.postgres.samples import SampleStore, fields_of
from ghcrawl_dagster.report.basis import COMPLETE, INCOMPLETE, Basis
from ghcrawl_dagster.report.exports.manifests import write_with_manifest
from ghcrawl_dagster.values import wording
from ghcrawl_dagster.values.readings import DETAILS
from ghcrawl_dagster.values.samples import StoredSample

_METHOD = (
    "without replacement: each repository that search counts has one ticket, in the order of creation, and the seed "
    "shuffles the tickets"
)
_FILE_IS_THE_RECORD = "GitHub changes, so the same seed draws other rows later. This file is the record."


def export_sample(store: SampleStore, sample: StoredSample, path: Path, exact: bool = False) -> dict[str, Any]:
    """Write the sample and its manifest, and return the manifest. Both are the same whenever they are written."""
    basis = sample_basis(store, sample)
    metadata = {
        "ghcrawl_version": sample.version,
        "source": sample.endpoint,
        "population": "public repositories that are not forks, narrowed by the query",
        "query": sample.query,
        "filter": sample.filter,
        "basis": basis.record(),
        "sample": _method_record(sample),
    }
    return write_with_manifest(path, fields_of(sample), store.rows(sample), metadata, exact)


def sample_basis(store: SampleStore, sample: StoredSample) -> Basis:
    if not sample.finished_at:
        raise GhcrawlError(
            f"Sample {sample.id} is unfinished, so it has no rows; `ghcrawl status --samples` says more."
        )
    missing = []
    if sample.tally.unreadable:
        missing.append(
            f"{sample.tally.unreadable:,} of the {sample.tally.drawn:,} draws could not be read or judged, and were "
            "replaced. The sample is uniform among the other repositories."
        )
    if DETAILS in sample.parts and (without_details := store.count_without_details(sample)):
        missing.append(f"The details of {without_details:,} could not be read, and are empty.")
    return Basis(
        subject=f"sample {sample.id}, {sample.subject}",
        source=sample.endpoint,
        verdict=INCOMPLETE if missing else COMPLETE,
        started_at=sample.started_at,
        finished_at=sample.finished_at,
        query=sample.query,
        missing=missing,
        notices=[_FILE_IS_THE_RECORD],
    )


def _method_record(sample: StoredSample) -> dict[str, Any]:
    tally = sample.tally
    record = {
        "id": sample.id,
        "size": sample.size,
        "seed": sample.seed,
        "method": _METHOD,
        "population_size": sample.population_size,
        "drawn": tally.drawn,
        "rejected": tally.rejected,
        "unreadable": tally.unreadable,
        "frame_size": sample.population_size,
    }
    if sample.filter:
        record["frame_size"] = tally.estimate_passing(sample.population_size)
        record["frame_size_interval"] = list(tally.passing_interval(sample.population_size))
    return record


def sample_record(sample: StoredSample) -> dict[str, Any]:
    """The sample as `status --samples --json` prints it."""
    return {
        "id": sample.id,
        "state": "finished" if sample.finished_at else "unfinished",
        "query": sample.query,
        "filter": sample.filter,
        "started_at": iso(sample.started_at),
        "finished_at": iso(sample.finished_at) if sample.finished_at else None,
        "error": sample.error,
        "sample": _method_record(sample) if sample.finished_at else None,
        **sample.cost_record(),
    }


def sample_summary(sample: StoredSample) -> dict[str, str]:
    """The lines that the terminal and the summary of a job in Actions show, by their labels."""
    tally = sample.tally
    lines = {f"Sample {sample.id}": f"{sample.subject}, begun {sample.started_at:%Y-%m-%d %H:%M} UTC."}
    if sample.slices:
        lines["Population"] = f"{wording.repositories(sample.population_size)}."
    if not sample.finished_at:
        lines["Unfinished"] = sample.error or "It is running, or was stopped. The same command resumes it."
    elif sample.filter:
        low, high = tally.passing_interval(sample.population_size)
        lines["Filter"] = (
            f"{tally.passed:,} of {tally.drawn:,} draws passed, so about "
            f"{tally.estimate_passing(sample.population_size):,} would (95% interval: {low:,} to {high:,})."
        )
    lines["Cost"] = sample.describe_cost()
    return lines

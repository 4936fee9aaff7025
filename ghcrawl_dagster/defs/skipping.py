"""Tells the Dagster UI why a run skipped some assets, for example because there is no watch list.

A skipped asset yields no output. Without the events from here, its page would give no reason, and would hide the last
results of its checks.
"""

from collections.abc import Iterator, Sequence

import dagster as dg

_EVALUATIONS_SEARCHED = 25  # The search for a check's last result goes back this many runs.


def is_selected(context: dg.AssetExecutionContext, asset: str) -> bool:
    """Says whether this run is to materialize the asset."""
    return dg.AssetKey(asset) in _selected_assets(context)


def is_selected_alone(context: dg.AssetExecutionContext) -> bool:
    """Says whether the step's asset is the only one of this run."""
    return _selected_assets(context) == {context.asset_key}


def _selected_assets(context: dg.AssetExecutionContext) -> set[dg.AssetKey]:
    # A run without a selection has all the assets of its job.
    return set(context.run.asset_selection or context.job_def.asset_layer.executable_asset_keys)


def report_skipped(
    context: dg.AssetExecutionContext, assets: Sequence[str], reason: str
) -> Iterator[dg.AssetObservation | dg.AssetCheckEvaluation]:
    """Yields events that show the reason on each asset's page.

    `assets` must include the downstream assets, because their own steps will not run and so cannot report anything.
    """
    skipped = [dg.AssetKey(asset) for asset in assets if is_selected(context, asset)]
    for key in skipped:
        yield dg.AssetObservation(key, description=f"Skipped. {reason}", metadata={"skipped": reason})
    for check_key in context.job_def.asset_layer.asset_graph.asset_check_keys:
        if check_key.asset_key in skipped:
            yield from _repeat_last_evaluation(context.instance, check_key)


def _repeat_last_evaluation(instance: dg.DagsterInstance, key: dg.AssetCheckKey) -> Iterator[dg.AssetCheckEvaluation]:
    """Yields the check's last result again, if it has one.

    Otherwise the UI would show the check as skipped and hide that result, which still holds for an unchanged asset.
    """
    for record in instance.event_log_storage.get_asset_check_execution_history(key, _EVALUATIONS_SEARCHED):
        evaluation = record.evaluation
        if isinstance(evaluation, dg.AssetCheckEvaluation):  # Otherwise that run only planned the check.
            note = {"note": dg.MetadataValue.text("This repeats the last result, because the run skipped the asset.")}
            yield dg.AssetCheckEvaluation(
                asset_key=key.asset_key,
                check_name=key.name,
                passed=evaluation.passed,
                severity=evaluation.severity,
                description=evaluation.description,
                metadata={**evaluation.metadata, **note},
                target_materialization_data=evaluation.target_materialization_data,
            )
            return

"""What a step tells the Dagster UI when it skips its assets."""

from collections.abc import Iterator, Sequence

import dagster as dg

_EVALUATIONS_SEARCHED = 25


def is_selected(context: dg.AssetExecutionContext, asset: str) -> bool:
    """Says whether this run is to materialize the asset."""
    selected = context.run.asset_selection or context.job_def.asset_layer.executable_asset_keys
    return dg.AssetKey(asset) in selected


def skip(
    context: dg.AssetExecutionContext, assets: Sequence[str], reason: str
) -> Iterator[dg.AssetObservation | dg.AssetCheckEvaluation]:
    """Puts the reason on each asset's page. `assets` includes those downstream, whose own steps will not run."""
    skipped = [dg.AssetKey(asset) for asset in assets if is_selected(context, asset)]
    for key in skipped:
        yield dg.AssetObservation(key, description=f"Skipped. {reason}", metadata={"skipped": reason})
    for check_key in context.job_def.asset_layer.asset_graph.asset_check_keys:
        if check_key.asset_key in skipped:
            yield from _last_evaluation(context.instance, check_key)


def _last_evaluation(instance: dg.DagsterInstance, key: dg.AssetCheckKey) -> Iterator[dg.AssetCheckEvaluation]:
    """The UI would show the check as skipped, and hide its last result. The asset is unchanged, so that still holds."""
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

"""The definitions that the code server of `ghcrawl ui` loads.

Dagster's programs read the `.env` of the folder in which they start, and let it override the environment. They have no
option to turn that off, so `ghcrawl ui` starts them in a temporary folder. Dagster loads this module after it has
looked for a `.env`, so this is where the code server and its runs return to the user's folder.
"""

import os
import warnings

import dagster as dg

from ghcrawl_dagster.settings.environment import Settings

USER_FOLDER_VARIABLE = "GHCRAWL_UI_FOLDER"


@dg.definitions
def defs() -> dg.Definitions:
    """Change to the folder in which `ghcrawl ui` was started, so that a relative path means a file there."""
    os.chdir(Settings().variables[USER_FOLDER_VARIABLE])
    # Dagster copies each check that has a hook, and warns about a parameter that only its own copy passes.
    warnings.filterwarnings("ignore", "Parameter `execution_type`", dg.BetaWarning)
    from ghcrawl_dagster import definitions

    return definitions.defs

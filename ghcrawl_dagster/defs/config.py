"""Run config: the fields that a user can edit in Dagster's launchpad before starting a run.

Each field corresponds to an environment variable. The launchpad shows the variable's value, and an edit overrides it
for that one run.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import dagster as dg

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.declarations import Option

Config = Mapping[str, Any]


@dataclass(frozen=True)
class ConfigField:
    """A field of the launchpad, with the variable that it overrides."""

    name: str
    variable: str
    description: str
    default: str  # The launchpad opens with this text, which comes from the environment.
    validate: Callable[[Settings], object]  # It raises a GhcrawlError if the variable's value is bad.
    can_be_emptied: bool = False  # If true, an empty field clears the variable. If false, it is ignored.

    @classmethod
    def of_variable(
        cls,
        defaults: Settings,
        name: str,
        variable: str,
        description: str,
        validate: Callable[[Settings], object],
        can_be_emptied: bool = False,
    ) -> "ConfigField":
        """Builds a field that opens with the variable's value in `defaults`."""
        return cls(name, variable, description, defaults.variables.text(variable), validate, can_be_emptied)

    def text_in(self, config: Config) -> str | None:
        """Returns the text that the run's config sets the variable to, or None if it does not set it."""
        value = config.get(self.name)
        text = "" if value is None else str(value)
        if not text and not self.can_be_emptied:
            return None
        return text


def field_for_option(option: Option[Any], defaults: Settings) -> ConfigField:
    """Builds the field for an option, or the switch, of a part of a sync."""
    return ConfigField(
        name=option.field,
        variable=option.variable,
        description=option.help,
        default=option.text(defaults.variables),
        validate=lambda settings: option.read(settings.variables),
        can_be_emptied=not option.default,
    )


def config_schema(fields: Sequence[ConfigField]) -> dict[str, dg.Field]:
    # The type is Any, so that Dagster accepts both 5000 and 5k, and a bad value gets our own error message. It is also
    # safer: in a string field, Dagster would replace `{env: NAME}` with that variable's value, even a secret one.
    return {
        field.name: dg.Field(dg.Any, default_value=field.default, description=field.description) for field in fields
    }


def with_config(settings: Settings, fields: Sequence[ConfigField], config: Config) -> Settings:
    """Returns the settings with the run's config applied on top."""
    overrides = {field.variable: field.text_in(config) for field in fields}
    return settings.overridden(**overrides)


@contextmanager
def errors_naming_fields(field_names_by_variable: Mapping[str, str]) -> Iterator[None]:
    """Rewrites an error that names one of these variables, so that it names the field that the user edited instead."""
    try:
        yield
    except GhcrawlError as error:
        message = str(error)
        for variable, field_name in field_names_by_variable.items():
            # A message may have the variable's flag after it, as in "GHCRAWL_TARGET (--target)".
            variable_and_flag = rf"\b{variable}\b( \(--[\w-]+\))?"
            message = re.sub(variable_and_flag, f"`{field_name}` in the run's config", message)
        raise GhcrawlError(message) from None


def edited_fields(fields: Sequence[ConfigField], config: Config) -> dict[str, str]:
    """Returns the names of the fields whose values differ from the environment's, keyed by variable."""
    edited = {}
    for field in fields:
        text = field.text_in(config)
        if text is not None and text != field.default:
            edited[field.variable] = field.name
    return edited


def with_config_validation(
    asset: dg.AssetsDefinition, fields: Sequence[ConfigField], defaults: Settings
) -> dg.AssetsDefinition:
    """Returns a copy of the asset that validates the edited fields when a run is launched.

    Once a run has started, its failure marks every asset that it did not materialize as failed. Dagster calls a config
    function before it creates the run, so an error here reaches the launchpad and changes nothing.
    """

    def validate_config(config: Config) -> Config:
        edited = edited_fields(fields, config)
        settings = with_config(defaults, fields, config)
        try:
            with errors_naming_fields(edited):
                for field in fields:
                    if field.variable in edited:
                        field.validate(settings)
        except GhcrawlError as error:
            # Dagster shows its own errors as they are. Any other would be hidden below a long traceback.
            raise dg.DagsterInvalidConfigError(str(error), [], config) from None  # type: ignore[no-untyped-call]
        return config

    # The asset is rebuilt around its op, because the config function has to be attached to the op.
    op = asset.op.configured(validate_config, name=asset.op.name, config_schema=asset.op.config_schema.as_field())
    return dg.AssetsDefinition(
        node_def=op,
        keys_by_input_name=asset.keys_by_input_name,
        keys_by_output_name=asset.keys_by_output_name,
        specs=list(asset.specs),
    )

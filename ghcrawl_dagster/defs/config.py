"""The fields of Dagster's launchpad. Each stands for a variable, which it overrides for one run."""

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
    name: str
    variable: str
    description: str
    default: str  # The launchpad opens with this text, which is the environment's.
    read: Callable[[Settings], object]  # It raises if the variable's value is bad.
    can_be_emptied: bool = False  # Otherwise an empty field leaves the variable as it is.

    def text_in(self, config: Config) -> str | None:
        """The text that the run's config gives the variable, or None if it gives none."""
        value = config.get(self.name)
        text = "" if value is None else str(value)
        return text if text or self.can_be_emptied else None


def field_of(option: Option[Any], defaults: Settings) -> ConfigField:
    return ConfigField(
        option.field,
        option.variable,
        option.help,
        default=option.text(defaults.variables),
        read=lambda settings: option.read(settings.variables),
        can_be_emptied=not option.default,
    )


def schema_of(fields: Sequence[ConfigField]) -> dict[str, dg.Field]:
    # The type is Any, so that both 5000 and 5k pass, and a bad value gets our own message. In a field of text,
    # Dagster would also replace `{env: NAME}` with that variable, even a secret one.
    return {
        field.name: dg.Field(dg.Any, default_value=field.default, description=field.description) for field in fields
    }


def with_config(settings: Settings, fields: Sequence[ConfigField], config: Config) -> Settings:
    return settings.overridden(**{field.variable: field.text_in(config) for field in fields})


@contextmanager
def naming_fields(field_names: Mapping[str, str]) -> Iterator[None]:
    """Makes an error about one of these variables name the field that set it. `field_names` is by variable."""
    try:
        yield
    except GhcrawlError as error:
        message = str(error)
        for variable, field_name in field_names.items():
            # A message may have the variable's flag after it, as in "GHCRAWL_TARGET (--target)".
            message = re.sub(rf"\b{variable}\b( \(--[\w-]+\))?", f"`{field_name}` in the run's config", message)
        raise GhcrawlError(message) from None


def edited_fields(fields: Sequence[ConfigField], config: Config) -> dict[str, str]:
    """The names of the fields that differ from the environment, by variable."""
    return {field.variable: field.name for field in fields if field.text_in(config) not in (None, field.default)}


def refusing_bad_config(
    asset: dg.AssetsDefinition, fields: Sequence[ConfigField], defaults: Settings
) -> dg.AssetsDefinition:
    """Checks the edited fields when a run is launched.

    Once a run has started, its failure marks every asset that it did not materialize as failed. Dagster calls a config
    function before it creates the run, so an error here reaches the launchpad and changes nothing.
    """

    def checked(config: Config) -> Config:
        edited = edited_fields(fields, config)
        settings = with_config(defaults, fields, config)
        with naming_fields(edited):
            for field in fields:
                if field.variable in edited:
                    field.read(settings)
        return config

    op = asset.op.configured(checked, name=asset.op.name, config_schema=asset.op.config_schema.as_field())
    return dg.AssetsDefinition(
        node_def=op,
        keys_by_input_name=asset.keys_by_input_name,
        keys_by_output_name=asset.keys_by_output_name,
        specs=list(asset.specs),
    )

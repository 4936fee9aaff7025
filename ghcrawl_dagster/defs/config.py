"""The fields of Dagster's launchpad. Each stands for a variable, which it overrides for one run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dagster as dg

from ghcrawl_dagster.settings import Settings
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

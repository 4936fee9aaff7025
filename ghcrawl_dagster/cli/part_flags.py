"""The flags that follow from the declarations of a sync's parts."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from ghcrawl_dagster.settings.environment import Settings
from ghcrawl_dagster.sync.declarations import Option
from ghcrawl_dagster.sync.parts import PARTS

Command = TypeVar("Command", bound=Callable[..., Any])


def part_flags(command: Command) -> Command:
    """Gives a command the switch and the options of each part. It receives each under the name of its variable."""
    flags = []
    for part in PARTS:
        if part.switch:
            flags.append(_switch_flag(part.switch_option))
        flags += [_option_flag(option) for option in part.options if option.flag]
    # The flag that is applied last comes first in the help.
    for flag in reversed(flags):
        command = flag(command)
    return command


def _switch_flag(switch: Option[bool]) -> Callable[[Command], Command]:
    off_flag = switch.flag.replace("--", "--no-", 1)
    help_text = f"{switch.help}  [env: {switch.variable}; default: {switch.default}]"
    return click.option(f"{switch.flag}/{off_flag}", switch.variable, default=None, help=help_text)


def _option_flag(option: Option[Any]) -> Callable[[Command], Command]:
    help_text = f"{option.help}  [env: {option.variable}]"
    return click.option(option.flag, option.variable, metavar=option.metavar, help=help_text)


def with_part_flags(settings: Settings, flags: Mapping[str, object]) -> Settings:
    """Applies the flags, and refuses an option whose part is off, since it would be ignored."""
    settings = settings.overridden(**flags)
    for part in PARTS:
        for option in part.options:
            if flags.get(option.variable) is not None and not part.is_on(settings.variables):
                raise click.UsageError(f"{option.flag} goes with {part.switch_option.flag}.")
    return settings

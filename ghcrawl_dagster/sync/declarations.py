"""The forms in which `parts.py` declares a part of a sync and its options.

The command line reads these declarations to build its flags, so nothing here may import a heavy library.
"""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ghcrawl_dagster.settings.variables import Variables, parse_switch

if TYPE_CHECKING:
    from ghcrawl_dagster.sync.reader import PartReader

Value = TypeVar("Value")


@dataclass(frozen=True, kw_only=True)
class Option(Generic[Value]):
    """One setting of a part. It is a variable, a field in Dagster's launchpad and perhaps a flag of `ghcrawl sync`."""

    field: str
    variable: str
    help: str
    parse: Callable[[str], Value]  # It raises ValueError for a text that it cannot use.
    expected: str  # This completes the message "... must be".
    default: str = ""
    flag: str = ""
    metavar: str = ""

    def text(self, variables: Variables) -> str:
        return variables.given(self.variable) or self.default

    def read(self, variables: Variables) -> Value:
        try:
            return self.parse(self.text(variables))
        except ValueError:
            raise variables.refusal(self.variable, self.expected, self.flag) from None


@dataclass(frozen=True)
class Switch:
    """Lets a user turn a part on or off."""

    help: str
    is_on_by_default: bool


@dataclass(frozen=True)
class Check:
    """A Dagster asset check on each of a part's tables. The part's reader evaluates it."""

    name: str
    description: str


@dataclass(frozen=True, kw_only=True)
class Part:
    """One thing that a sync can read for a repository."""

    name: str  # The ledger knows the part by this name, and its switch is named after it.
    description: str
    # The tables that the part fills. Each is a Dagster asset, and has the assets that it depends on.
    tables: Mapping[str, Sequence[str]]
    # The part's `PartReader`, as "module:class". It is imported only when it is needed.
    reader_path: str
    # A part that has no switch is always read, in the same Dagster step as the list itself.
    switch: Switch | None = None
    options: Sequence[Option[Any]] = ()
    check: Check | None = None

    @property
    def label(self) -> str:
        """The name as it stands in a sentence."""
        return self.name.replace("_", " ")

    @property
    def title(self) -> str:
        """The name as it heads a line of a summary."""
        return self.label.capitalize()

    @property
    def failed_check_message(self) -> str:
        return f"The copy of the {self.label} failed its proof."

    @property
    def switch_option(self) -> Option[bool]:
        assert self.switch, f"{self.name} has no switch"
        return Option(
            field=self.name,
            variable=f"GHCRAWL_{self.name.upper()}",
            help=self.switch.help,
            parse=parse_switch,
            expected="true or false",
            default="true" if self.switch.is_on_by_default else "false",
            flag=f"--{self.name.replace('_', '-')}",
        )

    def is_on(self, variables: Variables) -> bool:
        return not self.switch or self.switch_option.read(variables)

    def check_options(self, variables: Variables) -> None:
        """Refuses a bad option now, and not after hours of other work."""
        for option in self.options:
            option.read(variables)

    @property
    def reader_class(self) -> type["PartReader"]:
        reader_class: type[PartReader] = pkgutil.resolve_name(self.reader_path)
        return reader_class

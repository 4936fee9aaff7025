"""Sends a message to the addresses in GHCRAWL_NOTIFY, through Apprise.

An address is a secret, and Apprise's own messages can hold parts of it. So its log is switched off, and an address is
only ever named by its position and its service.
"""

import hashlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ghcrawl_dagster.errors import GhcrawlError
from ghcrawl_dagster.report.digest.markdown import plain
from ghcrawl_dagster.settings.digest import read_addresses
from ghcrawl_dagster.settings.variables import Variables

# A backup holds the hash, and an address can hold a short password. So the hash is slow.
_HASH_ROUNDS = 200_000
# Apprise adds markup and line breaks of its own, such as between the title and the body.
_SPARE_CHARACTERS = 50


@dataclass(frozen=True)
class Recipient:
    position: int
    address: str = field(repr=False)

    def __str__(self) -> str:
        service = f" ({self._service.service_name})" if self._service else ""
        return f"address {self.position} of GHCRAWL_NOTIFY{service}"

    @cached_property
    def address_hash(self) -> str:
        return hashlib.pbkdf2_hmac("sha256", self.address.encode(errors="replace"), b"ghcrawl", _HASH_ROUNDS).hex()

    def send(self, title: str, bodies: Iterable[str]) -> None:
        """Sends the first of the bodies that fits the service's limit, or else as much of the last as does."""
        apprise = _apprise()
        service = self._service
        if not service:
            raise GhcrawlError(f"Apprise cannot read {self}. It takes addresses such as slack://… or mailtos://….")
        room = service.body_maxlen - len(title) - _SPARE_CHARACTERS
        is_split = service.overflow_mode == apprise.OverflowMode.SPLIT
        for body in bodies:
            if is_split or len(body) <= room:
                break
        if not is_split:
            service.overflow_mode = apprise.OverflowMode.TRUNCATE

        sender = apprise.Apprise()
        sender.add(service)
        if not sender.notify(body, title, body_format=apprise.NotifyFormat.MARKDOWN):
            raise GhcrawlError(f"The message to {self} was refused, or the service could not be reached.")

    @cached_property
    def _service(self) -> Any:
        try:
            return _apprise().Apprise.instantiate(self.address)
        except ValueError:  # Some addresses fail before Apprise catches its errors.
            return None


def read_recipients(variables: Variables) -> list[Recipient]:
    addresses = read_addresses(variables)
    if not addresses:
        raise GhcrawlError("GHCRAWL_NOTIFY is not set. Give it an Apprise address, such as a Slack or Discord webhook.")
    _apprise()
    return [Recipient(position, address) for position, address in enumerate(addresses, 1)]


def notify_failure(variables: Variables, what_happened: str, log_address: str = "") -> None:
    """Tells every address that the daily run failed. It raises afterwards if one of them was not reached."""
    body = plain(what_happened)
    if log_address:
        body += f" [Open its log]({log_address})."
    problems = []
    for recipient in read_recipients(variables):
        try:
            recipient.send("The daily run of ghcrawl failed", [body])
        except GhcrawlError as error:
            problems.append(str(error))
    if problems:
        raise GhcrawlError(" ".join(problems))


def _apprise() -> Any:
    try:
        import apprise
    except ModuleNotFoundError:
        raise GhcrawlError(
            "Sending needs Apprise, which is not installed. Run `make install`, or install ghcrawl with its extra "
            "`notify`."
        ) from None
    logging.getLogger(apprise.LOGGER_NAME).disabled = True
    return apprise

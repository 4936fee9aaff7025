"""Why there is no node where one was due."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Unread:
    """`reason` follows the word "is" in a message. A fault is a failure, as against GitHub's answer about one node."""

    reason: str
    is_fault: bool
    was_given_up: bool = False  # Every request for it failed, while others were answered.

    DENIED: ClassVar["Unread"]
    NOT_FOUND: ClassVar["Unread"]
    BROKEN: ClassVar["Unread"]  # It came as null or incomplete, for no lasting reason.

    @classmethod
    def failing(cls, status: str) -> "Unread":
        return cls(f"timing out or failing ({status})", is_fault=True, was_given_up=True)

    @classmethod
    def refused(cls, status: str) -> "Unread":
        return cls(f"refused by GitHub ({status})", is_fault=True, was_given_up=True)


Unread.DENIED = Unread("forbidden to this token", is_fault=False)
Unread.NOT_FOUND = Unread("not found", is_fault=False)
Unread.BROKEN = Unread("never whole", is_fault=True)

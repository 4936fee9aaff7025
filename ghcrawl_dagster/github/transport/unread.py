"""Defines `Unread`, which takes the place of a node that could not be read, and says why.

It is a value and not an exception, because one unreadable node must not lose the others in its page or request.
"""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Unread:
    # This completes a sentence for the user, such as "pallets/flask is <reason>".
    reason: str
    # True means that something went wrong. False means that GitHub gave a definite answer, such as "not found".
    is_fault: bool
    # True means that every request for the node failed, while GitHub answered other requests.
    was_given_up: bool = False

    # These three are assigned below the class. Compare with them by `is`.
    DENIED: ClassVar["Unread"]
    NOT_FOUND: ClassVar["Unread"]
    BROKEN: ClassVar["Unread"]  # The node came back null or incomplete, and asking again may help.

    @classmethod
    def failing(cls, status: str) -> "Unread":
        return cls(f"timing out or failing ({status})", is_fault=True, was_given_up=True)

    @classmethod
    def refused(cls, status: str) -> "Unread":
        return cls(f"refused by GitHub ({status})", is_fault=True, was_given_up=True)


Unread.DENIED = Unread("forbidden to this token", is_fault=False)
Unread.NOT_FOUND = Unread("not found", is_fault=False)
Unread.BROKEN = Unread("never whole", is_fault=True)

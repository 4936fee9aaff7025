"""Compares the names of the groups into which a watch list puts its entries."""

import re

# A plus and a number sign are kept, because they tell C, C++ and C# apart.
_IGNORED = re.compile(r"[^\w+#]|_")


def group_key(name: str) -> str:
    """Returns a key that is the same for `Web frameworks`, `web-frameworks` and `WEB_FRAMEWORKS`."""
    folded = name.casefold()
    return _IGNORED.sub("", folded) or folded

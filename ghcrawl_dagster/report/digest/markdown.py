"""Makes text from outside safe to stand in a Markdown message."""

import re

from ghcrawl_dagster.errors import printable

# An underscore between two letters or digits is no markup, and names have many.
_MARKUP = re.compile(r"^#|[\\`*\[\]~|]|(?<![^\W_])_|_(?![^\W_])")
_ZERO_WIDTH_SPACE = "\u200b"
# Chat services find mentions such as @everyone and <!channel> before they look at any backslash. Some turn &lt; back
# into a bracket first.
_NO_MENTIONS = str.maketrans(
    {
        "@": f"@{_ZERO_WIDTH_SPACE}",
        "&": f"&{_ZERO_WIDTH_SPACE}",
        "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
        ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
    }
)


def plain(text: str) -> str:
    """Returns the text on one line, so that it formats nothing, makes no link of its own words and mentions nobody."""
    return _MARKUP.sub(r"\\\g<0>", printable(text)).translate(_NO_MENTIONS)

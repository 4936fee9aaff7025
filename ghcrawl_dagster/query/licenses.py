"""Checks the value of `license:` in a filter, where a mistyped one would silently select nothing."""

import re

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from ghcrawl_dagster.suggestions import did_you_mean

_FAMILIES = ("gpl", "lgpl", "agpl", "apache", "bsd", "cc")
# GitHub uses these values for a licence that it does not recognize.
_UNRECOGNIZED = ("other", "noassertion")
# Only these are suggested for a mistyped value. Any SPDX id is accepted.
_COMMON = (
    "mit",
    "apache-2.0",
    "gpl-2.0",
    "gpl-3.0",
    "lgpl-2.1",
    "lgpl-3.0",
    "agpl-3.0",
    "bsd-2-clause",
    "bsd-3-clause",
    "mpl-2.0",
    "epl-2.0",
    "isc",
    "unlicense",
    "cc0-1.0",
    "cc-by-4.0",
    "bsl-1.0",
    "zlib",
)
# GitHub sees only the text of a licence, which is the same for these variants.
_VARIANT_SUFFIX = re.compile(r"(?:-only|-or-later|\+)$")


def check_license(value: str) -> None:
    """Raise ValueError if no repository can have this licence. The value must be in lower case."""
    if value in _FAMILIES or value in _UNRECOGNIZED:
        return
    base_id = _VARIANT_SUFFIX.sub("", value)
    if _is_spdx_id(base_id):
        if base_id != value:
            raise ValueError(f"GitHub does not tell {value} from {base_id}; write license:{base_id}")
        return
    hint = did_you_mean(value, _COMMON, show_as="license:{}")
    raise ValueError(
        f"no licence is called '{value}'.{hint} It takes an SPDX id, other, or a family: {', '.join(_FAMILIES)}"
    )


def _is_spdx_id(value: str) -> bool:
    # The library also accepts expressions such as `mit or isc`, and private names, so those are ruled out first.
    if not re.fullmatch(r"[a-z0-9.-]+", value) or value.startswith("licenseref-"):
        return False
    try:
        canonicalize_license_expression(value)
    except InvalidLicenseExpression:
        return False
    return True

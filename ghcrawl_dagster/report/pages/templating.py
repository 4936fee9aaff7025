"""Sets up the templates of the report and the site, in which all text is escaped."""

import re
from urllib.parse import quote

import jinja2

from ghcrawl_dagster.report.basis import MADE_UP, Basis
from ghcrawl_dagster.report.changes import MAX_MOVERS
from ghcrawl_dagster.report.pages import sparklines
from ghcrawl_dagster.templates import templates_of
from ghcrawl_dagster.values import wording
from ghcrawl_dagster.values.stars.bursts import BURST_DEFINITION
from ghcrawl_dagster.values.stars.growth import SOURCES
from ghcrawl_dagster.values.website import website_of

_MAX_HOMEPAGE_LENGTH = 200
_WEB_ADDRESS = re.compile(
    r"""
    (?P<scheme>https?://)?
    [\w-]+(\.[\w-]+)+  # a host name with at least one dot
    (:\d+)?            # a port
    ([/?#]\S*)?        # a path, a query or a fragment
    """,
    re.IGNORECASE | re.VERBOSE,
)


def page_templates(*packages: str) -> jinja2.Environment:
    """Loads the shared templates, and those of these packages."""
    environment = templates_of(__package__, *packages)
    environment.filters |= {
        "thousands": "{:,}".format,
        "signed": "{:+,}".format,
        "percent": wording.percent,
        "repositories": wording.repositories,
        "web_address": web_address,
    }
    environment.globals |= {
        "max_movers": MAX_MOVERS,
        "sparklines": sparklines,
        "burst_rule": BURST_DEFINITION,
        "sources": SOURCES,
    }
    return environment


def website(basis: Basis) -> str | None:
    """The website to which names link. Made-up names get no links, since someone may own them."""
    return None if basis.source == MADE_UP else website_of(basis.source)


def address_on(site: str | None, owner: str, name: str) -> str | None:
    return f"{site}/{quote(owner, safe='')}/{quote(name, safe='')}" if site else None


def web_address(homepage: str | None) -> str:
    """The homepage as a URL that is safe to link to, or empty text if it is not plainly a web address."""
    text = (homepage or "").strip()
    if len(text) > _MAX_HOMEPAGE_LENGTH:
        return ""
    match = _WEB_ADDRESS.fullmatch(text)
    if not match:
        return ""
    return text if match["scheme"] else f"https://{text}"  # Owners often leave out the scheme.

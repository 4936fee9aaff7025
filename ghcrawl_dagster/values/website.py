"""Finds the website that belongs to an API."""

from urllib.parse import urlsplit


def website_of(endpoint: str) -> str:
    """Returns an address such as https://github.com. An endpoint of no known form is taken for a proxy of that."""
    try:
        address = urlsplit(endpoint)
        host = address.hostname or ""
    except ValueError:
        return "https://github.com"
    is_enterprise_server = address.path.rstrip("/").endswith("/api/graphql")
    if host.startswith("api.") or is_enterprise_server:
        return f"https://{host.removeprefix('api.')}"
    return "https://github.com"


def host_of(endpoint: str) -> str:
    return urlsplit(endpoint).hostname or ""

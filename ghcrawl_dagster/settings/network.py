"""The way out of this machine. As in other programs, the proxy and the certificates belong to the whole process."""

import os
import re
import ssl
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

import truststore
from requests.utils import get_environ_proxies, select_proxy

from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.settings.github import is_loopback

PROXY_SETTING = "HTTPS_PROXY (or ALL_PROXY)"
_CERTIFICATE_SETTINGS = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


@dataclass(frozen=True)
class Proxy:
    url: str = field(repr=False)
    place: str  # the host and port, which may be shown


def read_proxy(endpoint: str) -> Proxy | None:
    # Never to loopback, where a proxy would see the token in plain HTTP.
    if is_loopback(endpoint) or not (url := select_proxy(endpoint, get_environ_proxies(endpoint))):
        return None
    url = url.strip() if "://" in url else f"http://{url.strip()}"
    try:
        parts = urlsplit(url)
        unquote(url).encode("latin-1")  # all that a proxy's password can be sent in
        # After a bare / ? or # in the password, its first part would be taken for the host, and shown.
        valid = parts.hostname and parts.port != 0 and re.fullmatch(r"\w+://[^/?#\\\s]+/?", url)
    except ValueError:
        valid = False
    if not valid:
        raise GhcrawlError(
            f"{PROXY_SETTING} must look like http://user:password@host:3128, with the password percent-encoded."
        )
    if parts.scheme not in ("http", "https") and not (parts.scheme.startswith("socks") and find_spec("socks")):
        raise GhcrawlError(f"{PROXY_SETTING} must be an http:// or https:// proxy; SOCKS needs `pip install pysocks`.")
    return Proxy(url, parts.netloc.rpartition("@")[2])


def read_certificates() -> ssl.SSLContext:
    """Trusts the system's store, and whatever the variables add."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for name in _CERTIFICATE_SETTINGS:
        if path := os.environ.get(name):
            try:
                context.load_verify_locations(*((None, path) if Path(path).is_dir() else (path, None)))
            except OSError as error:
                cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
                raise GhcrawlError(f"{name}: cannot use {one_line(path)}: {cause}.") from None
    return context

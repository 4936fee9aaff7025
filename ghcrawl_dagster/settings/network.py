"""Reads the proxy and the trusted certificates for connections that leave this machine.

As in other programs, both apply to the whole process. So they come straight from the environment, not from `Settings`.
"""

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
# This matches a URL that ends after its host and port, such as http://user:password@host:3128/.
_URL_WITHOUT_PATH = re.compile(r"\w+://[^/?#\\\s]+/?")


@dataclass(frozen=True)
class Proxy:
    url: str = field(repr=False)
    place: str  # This is the host and port. Unlike the URL it holds no password, so a message may show it.


def read_proxy(endpoint: str) -> Proxy | None:
    """Returns the proxy for requests to this endpoint, or None if they go there directly."""
    # Requests to loopback may use plain HTTP, in which a proxy would see the token.
    if is_loopback(endpoint):
        return None
    url = select_proxy(endpoint, get_environ_proxies(endpoint))
    if not url:
        return None

    url = url.strip()
    if "://" not in url:
        url = f"http://{url}"
    if not _is_valid_proxy_url(url):
        raise GhcrawlError(
            f"{PROXY_SETTING} must look like http://user:password@host:3128, with the password percent-encoded."
        )
    parts = urlsplit(url)
    if not _is_supported_scheme(parts.scheme):
        raise GhcrawlError(f"{PROXY_SETTING} must be an http:// or https:// proxy; SOCKS needs `pip install pysocks`.")
    host_and_port = parts.netloc.rpartition("@")[2]
    return Proxy(url, host_and_port)


def _is_valid_proxy_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        port = parts.port  # Reading the port also checks it.
        unquote(url).encode("latin-1")  # A proxy's password can only be sent in Latin-1.
    except ValueError:
        return False
    if not parts.hostname or port == 0:
        return False
    # An unescaped / ? or # in the password starts a path. The text before it would then be shown as the host.
    return bool(_URL_WITHOUT_PATH.fullmatch(url))


def _is_supported_scheme(scheme: str) -> bool:
    if scheme.startswith("socks"):
        return find_spec("socks") is not None  # PySocks provides this module.
    return scheme in ("http", "https")


def read_certificates() -> ssl.SSLContext:
    """Returns a TLS context that trusts the system's certificates, and also those that the variables name."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for name in _CERTIFICATE_SETTINGS:
        path = os.environ.get(name)
        if not path:
            continue
        try:
            if Path(path).is_dir():
                context.load_verify_locations(capath=path)
            else:
                context.load_verify_locations(cafile=path)
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise GhcrawlError(f"{name}: cannot use {one_line(path)}: {cause}.") from None
    return context

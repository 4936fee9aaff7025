import shutil
import threading
from contextlib import ExitStack
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def host(folder):
    """The address of a static host that serves the test's folder, so that a site in it lies under a sub-path."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def open_page(folder, host):
    """Opens a browser's tab. The test fails if a page has an error, or loads anything from outside the folder."""
    problems = []

    def check_request(request):
        if not request.url.startswith((folder.as_uri(), host, "data:")):
            problems.append(request.url)

    with ExitStack() as stack:
        # It starts late, because Dagster cannot run its own event loop beside Playwright's.
        @cache
        def browser():
            return stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))

        def open_page(**options):
            page = browser().new_page(**options)
            page.set_default_timeout(20_000)
            page.on("pageerror", lambda error: problems.append(error))
            page.on("dialog", lambda dialog: problems.append(dialog))
            page.on("request", check_request)
            return page

        yield open_page
    assert problems == []

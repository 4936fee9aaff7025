"""GitHub's releases, artifacts and workflow runs for one repository, on loopback.

As on GitHub, the API, the uploads and the downloads each have a server of their own.
"""

import hashlib
import io
import itertools
import json
import re
import threading
import zipfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from ghcrawl_dagster.clock import iso

REPOSITORY = "me/stars"
SIGNATURE = "a-signature-that-opens-the-file"
WORKFLOW_ID = 7
_REPOSITORY_ID = 1


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def token(self):
        return self.headers.get("Authorization", "").removeprefix("Bearer ")


@dataclass
class Answer:
    status: int  # 0 closes the connection without an answer.
    body: object = b""
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    """Strikes the next `times` requests to an operation. `effect` is a key of `_EFFECTS`, or an answer."""

    operation: str
    effect: object
    times: float


@dataclass
class Asset:
    id: int
    name: str
    content: bytes
    state: str = "uploaded"


@dataclass
class Release:
    id: int
    tag_name: str
    draft: bool = True
    prerelease: bool = False
    assets: list = field(default_factory=list)


@dataclass
class Run:
    id: int
    number: int
    event: str
    branch: str
    workflow_id: int = WORKFLOW_ID
    head_repository_id: int = _REPOSITORY_ID
    inputs: dict = field(default_factory=dict)
    conclusion: str | None = None
    attempts: list = field(default_factory=list)  # for each, the outcomes of its steps by name


@dataclass
class Artifact:
    id: int
    name: str
    content: bytes
    digest: str
    created_at: float
    run: Run
    expired: bool = False


def _digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _refusal(status, message):
    return Answer(status, {"message": message})


_NOT_FOUND = _refusal(404, "Not Found")
_FORBIDDEN = _refusal(403, "Resource not accessible by integration")
_BAD_GATEWAY = Answer(502, b"<html>Bad gateway</html>")


def _lose_answer(github, request, handle):
    handle()
    return _BAD_GATEWAY


def _leave_starter(github, request, handle):
    request.body = b""
    answer = handle()
    if answer.status == 201:
        github.asset(answer.body["id"]).state = "starter"
    return _BAD_GATEWAY


def _damage_request(github, request, handle):
    request.body = request.body[:-1] + b"?"
    return handle()


def _damage_answer(github, request, handle):
    return Answer(200, handle().body[:-1] + b"?")


def _cut_answer(github, request, handle):
    content = handle().body
    return Answer(200, content[:-1], {"Content-Length": len(content)})


_EFFECTS = {
    "502": lambda *_: _BAD_GATEWAY,
    "hang up": lambda *_: Answer(0),
    "lost answer": _lose_answer,
    "starter": _leave_starter,
    "damaged request": _damage_request,
    "damaged answer": _damage_answer,
    "cut answer": _cut_answer,
}
# Each has a server, a method, a path, the name of its handler, and the permission that it needs.
_ROUTES = [
    ("api", "GET", "", "get_repository", None),
    ("api", "POST", "/dispatches", "dispatch", "contents: write"),
    ("api", "GET", "/releases", "list_releases", "contents: read"),
    ("api", "POST", "/releases", "create_release", "contents: write"),
    ("api", "GET", "/releases/tags/(.+)", "get_release_by_tag", "contents: read"),
    ("api", "GET", r"/releases/(\d+)/assets", "list_assets", "contents: read"),
    ("api", "GET", r"/releases/assets/(\d+)", "get_asset", "contents: read"),
    ("api", "DELETE", r"/releases/assets/(\d+)", "delete_asset", "contents: write"),
    ("uploads", "POST", r"/releases/(\d+)/assets", "upload", "contents: write"),
    ("api", "GET", "/actions/artifacts", "list_artifacts", "actions: read"),
    ("api", "GET", r"/actions/artifacts/(\d+)/zip", "get_artifact", "actions: read"),
    ("api", "DELETE", r"/actions/artifacts/(\d+)", "delete_artifact", "actions: write"),
    ("api", "GET", r"/actions/runs/(\d+)", "get_run", "actions: read"),
    ("api", "GET", r"/actions/runs/(\d+)/jobs", "list_jobs", "actions: read"),
    ("api", "GET", r"/actions/workflows/(\d+)/runs", "list_runs", "actions: read"),
    ("downloads", "GET", r"/(\d+)", "download", None),
]


class GitHub:
    def __init__(self, clock):
        self.clock = clock
        self.default_branch = "main"
        self.releases = []
        self.artifacts = []
        self.runs = []
        self.dispatches = []
        self.faults = []
        self.operations = []  # every request, by the name of its handler
        self.tokens = {}  # the permissions of each
        self.tokens_sent_to_downloads = []
        self.gives_digests = True
        self.largest_page = 100
        self.urls = {}
        self._ids = itertools.count(100)
        self._artifact_ids = itertools.count(99_999, -1)  # They are in no order of time.
        self._run_numbers = itertools.count(1)

    # What tests do and look at.

    def fail(self, operation, effect="502", times=float("inf")):
        self.faults.append(Fault(operation, effect, times))

    def new_run(self, event="schedule", branch=None, **details):
        is_ours = "workflow_id" not in details
        number = next(self._run_numbers) if is_ours else 1
        run = Run(next(self._ids), number, event, branch or self.default_branch, **details)
        self.runs.append(run)
        return run

    def add_release(self, tag_name, **details):
        release = Release(next(self._ids), tag_name, **details)
        self.releases.append(release)
        return release

    def add_asset(self, release, name, content):
        asset = Asset(next(self._ids), name, content)
        release.assets.append(asset)
        return asset

    def add_artifact(self, run, name, files):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for file_name, content in files.items():
                archive.writestr(file_name, content)
        content = packed.getvalue()
        artifact = Artifact(next(self._artifact_ids), name, content, _digest(content), self.clock.now(), run)
        self.artifacts.append(artifact)
        return artifact

    def expire(self):
        """Once their time is up, artifacts and runs vanish from the API."""
        self.artifacts.clear()
        self.runs.clear()

    @property
    def assets(self):
        return [asset for release in self.releases for asset in release.assets]

    def asset(self, asset_id):
        return _with_id(self.assets, asset_id)

    def remove_asset(self, asset):
        for release in self.releases:
            release.assets = [other for other in release.assets if other is not asset]

    # The API.

    def answer(self, server, request):
        if server == "downloads":
            path = request.path
        elif request.token not in self.tokens:
            return _refusal(401, "Bad credentials")
        else:
            path = request.path.removeprefix(f"/repos/{REPOSITORY}")
        for route_server, method, pattern, operation, permission in _ROUTES:
            match = re.fullmatch(pattern, path)
            if match and route_server == server and method == request.method:
                if permission and not self._may(request, permission):
                    return _FORBIDDEN
                return self._perform(operation, request, match.groups())
        return _NOT_FOUND

    def _perform(self, operation, request, arguments):
        def handle():
            return getattr(self, f"_{operation}")(request, *arguments)

        self.operations.append(operation)
        for fault in self.faults:
            if fault.operation == operation and fault.times > 0:
                fault.times -= 1
                if isinstance(fault.effect, Answer):
                    return fault.effect
                return _EFFECTS[fault.effect](self, request, handle)
        return handle()

    def _may(self, request, permission):
        scope, level = permission.split(": ")
        return self.tokens[request.token].get(scope) in (level, "write")

    def _visible_releases(self, request):
        sees_drafts = self._may(request, "contents: write")
        return [release for release in self.releases if sees_drafts or not release.draft]

    def _page(self, request, items, key=None):
        size = min(int(request.query.get("per_page", 30)), self.largest_page)
        number = int(request.query.get("page", 1))
        page = items[(number - 1) * size : number * size]
        headers = {}
        if number * size < len(items):
            query = urlencode(request.query | {"page": number + 1})
            headers["Link"] = f'<{self.urls["api"]}{request.path}?{query}>; rel="next"'
        return Answer(200, {"total_count": len(items), key: page} if key else page, headers)

    def _redirect(self, file):
        return Answer(302, headers={"Location": f"{self.urls['downloads']}/{file.id}?sig={SIGNATURE}"})

    def _describe_asset(self, asset):
        has_digest = self.gives_digests and asset.state == "uploaded"
        digest = _digest(asset.content) if has_digest else None
        return {"id": asset.id, "name": asset.name, "state": asset.state, "size": len(asset.content), "digest": digest}

    def _describe_release(self, release):
        return {
            "id": release.id,
            "tag_name": release.tag_name,
            "draft": release.draft,
            "prerelease": release.prerelease,
            "upload_url": f"{self.urls['uploads']}/repos/{REPOSITORY}/releases/{release.id}/assets{{?name,label}}",
            "assets": [self._describe_asset(asset) for asset in release.assets],
        }

    def _get_repository(self, request):
        return Answer(200, {"id": _REPOSITORY_ID, "default_branch": self.default_branch})

    def _dispatch(self, request):
        self.dispatches.append(json.loads(request.body))
        return Answer(204)

    def _list_releases(self, request):
        newest_first = reversed(self._visible_releases(request))
        return self._page(request, [self._describe_release(release) for release in newest_first])

    def _create_release(self, request):
        """Any number of drafts may have the same tag."""
        wanted = json.loads(request.body)
        flags = {name: wanted.get(name, False) for name in ("draft", "prerelease")}
        return Answer(201, self._describe_release(self.add_release(wanted["tag_name"], **flags)))

    def _get_release_by_tag(self, request, tag):
        for release in self.releases:
            if release.tag_name == tag and not release.draft:
                return Answer(200, self._describe_release(release))
        return _NOT_FOUND

    def _list_assets(self, request, release_id):
        if not (release := _with_id(self._visible_releases(request), release_id)):
            return _NOT_FOUND
        return self._page(request, [self._describe_asset(asset) for asset in release.assets])

    def _get_asset(self, request, asset_id):
        visible = [asset for release in self._visible_releases(request) for asset in release.assets]
        if not (asset := _with_id(visible, asset_id)):
            return _NOT_FOUND
        if request.headers.get("Accept") != "application/octet-stream":
            return Answer(200, self._describe_asset(asset))
        return self._redirect(asset)

    def _delete_asset(self, request, asset_id):
        if not (asset := self.asset(asset_id)):
            return _NOT_FOUND
        self.remove_asset(asset)
        return Answer(204)

    def _upload(self, request, release_id):
        if not (release := _with_id(self.releases, release_id)):
            return _NOT_FOUND
        if "Content-Type" not in request.headers or "Content-Length" not in request.headers:
            return _refusal(400, "Bad Content-Length or Content-Type")
        if any(asset.name == request.query["name"] for asset in release.assets):
            return Answer(422, {"message": "Validation Failed", "errors": [{"code": "already_exists"}]})
        return Answer(201, self._describe_asset(self.add_asset(release, request.query["name"], request.body)))

    def _list_artifacts(self, request):
        described = [
            {
                "id": artifact.id,
                "created_at": iso(artifact.created_at),
                "expired": artifact.expired,
                "digest": artifact.digest,
                "workflow_run": {
                    "id": artifact.run.id,
                    "head_repository_id": artifact.run.head_repository_id,
                    "head_branch": artifact.run.branch,
                },
            }
            for artifact in self.artifacts
            if request.query.get("name", artifact.name) == artifact.name
        ]
        return self._page(request, described, "artifacts")

    def _get_artifact(self, request, artifact_id):
        if not (artifact := _with_id(self.artifacts, artifact_id)):
            return _NOT_FOUND
        return _refusal(410, "Artifact has expired") if artifact.expired else self._redirect(artifact)

    def _delete_artifact(self, request, artifact_id):
        if not (artifact := _with_id(self.artifacts, artifact_id)):
            return _NOT_FOUND
        self.artifacts.remove(artifact)
        return Answer(204)

    def _get_run(self, request, run_id):
        run = _with_id(self.runs, run_id)
        return Answer(200, _describe_run(run)) if run else _NOT_FOUND

    def _list_runs(self, request, workflow_id):
        runs = [_describe_run(run) for run in reversed(self.runs) if run.workflow_id == int(workflow_id)]
        return self._page(request, runs, "workflow_runs")

    def _list_jobs(self, request, run_id):
        attempts = _with_id(self.runs, run_id).attempts
        if request.query.get("filter") != "all":
            attempts = attempts[-1:]
        jobs = [{"steps": [{"name": name, "conclusion": end} for name, end in steps.items()]} for steps in attempts]
        return self._page(request, jobs, "jobs")

    def _download(self, request, file_id):
        if request.token:
            self.tokens_sent_to_downloads.append(request.token)
            return Answer(400)
        file = _with_id([*self.assets, *self.artifacts], file_id)
        return Answer(200, file.content) if file and request.query["sig"] == SIGNATURE else Answer(404)


def _with_id(items, wanted_id):
    return next((item for item in items if item.id == int(wanted_id)), None)


def _describe_run(run):
    return {
        "id": run.id,
        "workflow_id": run.workflow_id,
        "run_number": run.number,
        "event": run.event,
        "head_branch": run.branch,
        "conclusion": run.conclusion,
    }


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def respond(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), dict(self.headers), body)
        answer = self.server.github.answer(self.server.role, request)
        if not answer.status:
            return
        content = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response_only(answer.status)
        for name, value in {"Content-Length": len(content), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = respond


@contextmanager
def serving(github, tls=None):
    """`tls` is the SSL context of a server."""
    with ExitStack() as stack:
        for role in ("api", "uploads", "downloads"):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Handler))
            server.github = github
            server.role = role
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            scheme = "https" if tls else "http"
            github.urls[role] = f"{scheme}://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
            stack.callback(server.shutdown)
        yield github

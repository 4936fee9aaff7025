"""Made-up repositories, search over them, and the passing of days."""

import random
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from ghcrawl_dagster.simulator.tracker import Tracker

_LANGUAGES = {
    "Python": 22,
    "TypeScript": 16,
    "JavaScript": 14,
    "Go": 9,
    "Rust": 7,
    "C++": 7,
    "Java": 6,
    "C": 4,
    None: 8,
}
_MOODS = ("amber", "brisk", "calm", "deft", "eager", "fuzzy", "gentle", "hardy", "idle", "jolly", "keen", "lucid")
_BEASTS = ("otter", "heron", "lynx", "gecko", "moth", "newt", "ibis", "vole", "wren", "yak", "krill")
_THINGS = ("parser", "router", "kit", "shell", "db", "charts", "notes", "engine", "lint", "queue", "docs", "cli", "ui")
_LICENSES = ("MIT", "Apache-2.0", "MIT", "GPL-3.0", None)
_TOPICS = ((), ("cli",), ("web",), ("cli", "database"), ("machine-learning",), (), ("games", "web"))
_FIRST_CREATED, _LAST_CREATED = 1_200_000_000, 1_750_000_000


@dataclass(slots=True)
class Repo:
    id: int
    owner: str
    name: str
    stars: int
    created: int
    language: str | None
    archived: bool = False
    description: str | None = None
    homepage: str | None = None
    commits: int = 1
    license: str | None = None
    topics: tuple[str, ...] = ()
    private: bool = False
    listed_as_public: bool = False  # If it is private, its owner's list of public repositories still shows it.
    fork: bool = False
    template: bool = False  # which search selects by, and a lookup does not read
    forbidden: bool = False  # counted, but null
    unindexed: bool = False  # found only by id
    phantom: bool = False  # counted, but never returned
    lag: int = 0  # stars that the index has not seen yet

    @property
    def node_id(self) -> str:
        return f"R_made_up_{self.id}"


_VALUES: dict[str, Callable[[Repo], Iterable[object]]] = {
    "language": lambda repo: [repo.language],
    "license": lambda repo: [repo.license],
    "topic": lambda repo: repo.topics,
    "org": lambda repo: [repo.owner],
    "repo": lambda repo: [f"{repo.owner}/{repo.name}"],
    "template": lambda repo: [repo.template],
}


class World:
    """After changing a repository by hand, call `reindex`."""

    def __init__(self, size: int, seed: int = 1, most_stars: int = 400_000) -> None:
        self.random = random.Random(seed)
        self.repos: dict[int, Repo] = {}
        self.trackers: dict[int, Tracker] = {}
        self.logins: dict[str, str] = {}  # of owners that were renamed, by id
        self._arrivals: dict[int, Counter[date]] = {}
        self.ignores_unknown = False  # or else a language that nobody has finds nothing
        self._last_id = 0
        for rank in range(size):
            self.add(int(most_stars / (1 + rank / 130) ** 0.95))
        self.reindex()

    def add(self, stars: int) -> Repo:
        choose = self.random.choice
        self._last_id += self.random.randint(1, 9)
        repo = self.repos[self._last_id] = Repo(
            self._last_id,
            f"{choose(_MOODS)}-{choose(_BEASTS)}",
            f"{choose(_MOODS)}-{choose(_THINGS)}-{self._last_id}",
            stars,
            self.random.randint(_FIRST_CREATED, _LAST_CREATED),
            self.random.choices(list(_LANGUAGES), list(_LANGUAGES.values()))[0],
            archived=self.random.random() < 0.05,
            description=f"A made-up tool, and {_MOODS[self._last_id % len(_MOODS)]}" if self._last_id % 6 else None,
            commits=self._last_id % 997,
            license=_LICENSES[self._last_id % len(_LICENSES)],
            topics=_TOPICS[self._last_id % len(_TOPICS)],
        )
        return repo

    def reindex(self) -> None:
        self._index = sorted(
            (r for r in self.repos.values() if not (r.unindexed or r.private or r.fork)), key=_indexed_rank
        )
        self._matches: dict[str, list[Repo]] = {}

    def top(self, count: int, language: str | None = None) -> list[Repo]:
        """The true answer."""
        fit = [
            r
            for r in self.repos.values()
            if not (r.forbidden or r.private or r.fork) and language in (None, r.language)
        ]
        return sorted(fit, key=lambda repo: (-repo.stars, repo.created, repo.id))[:count]

    def search(self, text: str) -> list[Repo]:
        """Every match, most stars first. Words, and qualifiers that `_VALUES` lacks, select everything."""
        if text not in self._matches:
            terms = dict(term.split(":", 1) for term in text.split() if ":" in term)
            low, high = _bounds(terms.get("stars", ">=0"))
            first, last = _bounds(terms.get("created", ">=0"))
            start, end = (
                bisect_left(self._index, -high, key=_indexed_rank),
                bisect_right(self._index, -low, key=_indexed_rank),
            )
            found = [repo for repo in self._index[start:end] if first <= repo.created <= last]
            for key in terms.keys() & _VALUES.keys():
                unknown = key == "language" and terms[key] not in {str(name).lower() for name in _LANGUAGES}
                if not (unknown and self.ignores_unknown):
                    found = [r for r in found if terms[key] in (str(value).lower() for value in _VALUES[key](r))]
            self._matches[text] = found
        return self._matches[text]

    def named(self, full_name: str) -> Repo | None:
        return next((r for r in self.repos.values() if f"{r.owner}/{r.name}".lower() == full_name.lower()), None)

    def owned_by(self, login: str) -> list[Repo]:
        return [repo for repo in self.repos.values() if repo.owner.lower() == login.lower()]

    def tracker(self, repo_id: int) -> Tracker:
        return self.trackers.get(repo_id) or self.trackers.setdefault(repo_id, Tracker(repo_id))

    def arrivals(self, repo: Repo, today: date) -> Counter[date]:
        """Its present stars by the day that they were given. A gain falls on today, and a loss on the oldest day."""
        if repo.id not in self._arrivals:
            draw, age = random.Random(repo.id), (today - datetime.fromtimestamp(repo.created, UTC).date()).days
            launch = draw.uniform(0.2, 0.9) * age
            ago = (draw.triangular(0, age, 0) if n % 4 else launch - draw.expovariate(0.1) for n in range(repo.stars))
            self._arrivals[repo.id] = Counter(today - timedelta(days=max(int(days), 0)) for days in ago)
        days = self._arrivals[repo.id]
        days[today] += max(repo.stars - days.total(), 0)
        for _ in range(days.total() - repo.stars):
            days[min(+days)] -= 1
        return +days

    def set_arrivals(self, repo: Repo, stars_by_day: Mapping[date, int]) -> None:
        """Replaces its past, and so its count."""
        self._arrivals[repo.id] = Counter(stars_by_day)
        repo.stars = sum(stars_by_day.values())

    def burst(self, repo: Repo, stars: int, today: date) -> None:
        """Gives it so many stars, all on this day."""
        self.arrivals(repo, today)
        repo.stars += stars
        self.arrivals(repo, today)
        self.reindex()

    def next_day(self) -> None:
        """About a quarter of the counts move. A few repositories take off, appear, move house or vanish."""
        repos, draw = list(self.repos.values()), self.random
        for repo in repos:
            if draw.random() < 0.23:
                repo.stars = max(repo.stars + draw.randint(-1, 3 + repo.stars // 2_000), 0)
            if repo.id % 151 == 0:
                repo.stars += draw.randint(0, 10 + min(repo.stars // 25, 3_000))
        renamed, deleted, rival = draw.sample(self.top(max(len(repos) // 4, 3)), 3)
        renamed.owner = f"{draw.choice(_MOODS)}-labs"
        del self.repos[deleted.id]
        self.add(rival.stars + 1)
        self.reindex()


def _indexed_rank(repo: Repo) -> int:
    return repo.lag - repo.stars


def _bounds(text: str) -> tuple[int, int]:
    ends = [
        int(end) if end.isdigit() else int(datetime.fromisoformat(end).timestamp())
        for end in re.split(r"\.\.", text.lstrip("<>="))
    ]
    return (0 if text.startswith("<=") else ends[0], 2**62 if text.startswith(">=") else ends[-1])

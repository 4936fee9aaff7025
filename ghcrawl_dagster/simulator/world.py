"""Made-up repositories, a search over them, and their changes from day to day.

The same seed always gives the same world. To add, drop or reorder a random draw changes all that is drawn after it.
"""

import random
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from operator import attrgetter

from ghcrawl_dagster.simulator.releases import ReleaseList
from ghcrawl_dagster.simulator.tracker import Tracker

# A repository gets each language with a probability in proportion to its weight.
_LANGUAGE_WEIGHTS = {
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
_KNOWN_LANGUAGES = {str(language).lower() for language in _LANGUAGE_WEIGHTS}
# These words make up names such as brisk-otter/calm-parser-42.
_ADJECTIVES = ("amber", "brisk", "calm", "deft", "eager", "fuzzy", "gentle", "hardy", "idle", "jolly", "keen", "lucid")
_ANIMALS = ("otter", "heron", "lynx", "gecko", "moth", "newt", "ibis", "vole", "wren", "yak", "krill")
_THINGS = ("parser", "router", "kit", "shell", "db", "charts", "notes", "engine", "lint", "queue", "docs", "cli", "ui")
_LICENSES = ("MIT", "Apache-2.0", "MIT", "GPL-3.0", None)
_TOPICS = ((), ("cli",), ("web",), ("cli", "database"), ("machine-learning",), (), ("games", "web"))
_FIRST_CREATED = 1_200_000_000  # This is in January 2008.
_LAST_CREATED = 1_750_000_000  # This is in June 2025.
_SHARE_ARCHIVED = 0.05

# Star counts fall with rank by a power law, so a few repositories have very many stars and most have few.
_RANK_SCALE = 130
_RANK_EXPONENT = 0.95

_SHARE_CHANGING_DAILY = 0.23
_FAST_GROWING_EVERY = 151  # A repository whose id is a multiple of this gains many more stars each day.
_MEAN_DAYS_AFTER_LAUNCH = 10
_NO_UPPER_BOUND = 2**62
_DAY_S = 86_400


@dataclass(slots=True)
class Repo:
    id: int
    owner: str
    name: str
    stars: int
    created: int  # This is in epoch seconds.
    language: str | None
    archived: bool = False
    description: str | None = None
    homepage: str | None = None
    commits: int = 1
    contributors: int | None = 1  # With None, the history is too large for GitHub to list them.
    pushed: int | None = None  # Without this, the last push was a day after the creation.
    license: str | None = None
    topics: tuple[str, ...] = ()
    private: bool = False
    listed_as_public: bool = False  # If it is private, its owner's list of public repositories still shows it.
    fork: bool = False
    template: bool = False  # A search can filter by this, but no field of the repository shows it.

    # A test sets these to simulate GitHub's faults.
    forbidden: bool = False  # Search counts the repository, but the API returns null and an error in its place.
    unindexed: bool = False  # Search does not know the repository, but a direct lookup finds it.
    phantom: bool = False  # Search counts the repository, but never returns it.
    lag: int = 0  # The search index has not seen this many of the stars yet.

    @property
    def node_id(self) -> str:
        return f"R_made_up_{self.id}"

    @property
    def created_on(self) -> date:
        return datetime.fromtimestamp(self.created, UTC).date()

    # The world does not hold the next three values, so plausible ones are derived from others.

    @property
    def forks(self) -> int:
        return self.stars // 9

    @property
    def size_kb(self) -> int:
        return self.id % 90_000 if self.commits else 0

    @property
    def last_push(self) -> int | None:
        if not self.commits:
            return None
        return self.pushed or self.created + _DAY_S

    @property
    def indexed_stars(self) -> int:
        """Returns the star count that search filters and sorts by."""
        return self.stars - self.lag


# For each search qualifier, such as language:rust, this gives the values of a repository that can match it.
_QUALIFIER_VALUES: dict[str, Callable[[Repo], Iterable[object]]] = {
    "language": lambda repo: [repo.language],
    "license": lambda repo: [repo.license],
    "topic": lambda repo: repo.topics,
    "org": lambda repo: [repo.owner],
    "repo": lambda repo: [f"{repo.owner}/{repo.name}"],
    "template": lambda repo: [repo.template],
}
# For each qualifier that takes a range, apart from `stars` and `created`, this gives the value that it tests.
_RANGED_VALUES: dict[str, Callable[[Repo], int | None]] = {
    "forks": attrgetter("forks"),
    "size": attrgetter("size_kb"),
    "pushed": attrgetter("last_push"),
}


class World:
    """All the repositories of the simulated GitHub.

    Search uses an index, so call `reindex` after adding, changing or deleting a repository.
    """

    def __init__(self, size: int, seed: int = 1, most_stars: int = 400_000) -> None:
        self.random = random.Random(seed)
        # The keys of these four are repository ids.
        self.repos: dict[int, Repo] = {}
        self.trackers: dict[int, Tracker] = {}
        self._release_lists: dict[int, ReleaseList] = {}
        self._arrivals: dict[int, Counter[date]] = {}
        # This maps the node id of an owner that was renamed to its new login.
        self.logins: dict[str, str] = {}
        # A search for an unknown language finds nothing. If this is set, the search ignores that qualifier instead.
        self.ignores_unknown = False
        self._last_id = 0
        for rank in range(size):
            stars = int(most_stars / (1 + rank / _RANK_SCALE) ** _RANK_EXPONENT)
            self.add(stars)
        self.reindex()

    def add(self, stars: int) -> Repo:
        """Adds a random repository with this many stars."""
        self._last_id += self.random.randint(1, 9)  # The ids have gaps, as GitHub's do.
        repo_id = self._last_id
        owner = f"{self.random.choice(_ADJECTIVES)}-{self.random.choice(_ANIMALS)}"
        name = f"{self.random.choice(_ADJECTIVES)}-{self.random.choice(_THINGS)}-{repo_id}"
        created = self.random.randint(_FIRST_CREATED, _LAST_CREATED)
        (language,) = self.random.choices(list(_LANGUAGE_WEIGHTS), weights=list(_LANGUAGE_WEIGHTS.values()))
        archived = self.random.random() < _SHARE_ARCHIVED

        # The other values are derived from the id. One repository in six has no description, and a few have no commit.
        has_description = repo_id % 6 != 0
        adjective = _ADJECTIVES[repo_id % len(_ADJECTIVES)]
        repo = Repo(
            id=repo_id,
            owner=owner,
            name=name,
            stars=stars,
            created=created,
            language=language,
            archived=archived,
            description=f"A made-up tool, and {adjective}" if has_description else None,
            commits=repo_id % 997,
            contributors=repo_id % 997 // 10 + 1,
            license=_LICENSES[repo_id % len(_LICENSES)],
            topics=_TOPICS[repo_id % len(_TOPICS)],
        )
        self.repos[repo_id] = repo
        return repo

    def reindex(self) -> None:
        """Rebuilds the search index, and forgets the results of earlier searches."""
        searchable = [repo for repo in self.repos.values() if not (repo.unindexed or repo.private or repo.fork)]
        self._index = sorted(searchable, key=_most_stars_first)
        self._by_creation: dict[tuple[int, int], list[Repo]] = {}
        self._search_cache: dict[str, list[Repo]] = {}

    def top(self, count: int, language: str | None = None) -> list[Repo]:
        """Returns the repositories that a correct crawl of the top `count` finds, in the order of their ranks."""
        eligible = [repo for repo in self.repos.values() if not (repo.forbidden or repo.private or repo.fork)]
        if language is not None:
            eligible = [repo for repo in eligible if repo.language == language]
        eligible.sort(key=lambda repo: (-repo.stars, repo.created, repo.id))
        return eligible[:count]

    def search(self, text: str) -> list[Repo]:
        """Returns every repository that matches a search such as `stars:10..50 sort:stars`, most stars first.

        It filters by `stars`, `created` and the keys of `_QUALIFIER_VALUES` and `_RANGED_VALUES`, and by nothing else.
        """
        if text not in self._search_cache:
            self._search_cache[text] = self._find_matches(_parse_qualifiers(text))
        return self._search_cache[text]

    def _find_matches(self, qualifiers: dict[str, str]) -> list[Repo]:
        min_stars, max_stars = _parse_range(qualifiers.get("stars", ">=0"))
        first_created, last_created = _parse_range(qualifiers.get("created", ">=0"))

        if min_stars == max_stars or "created" in qualifiers:
            matches = self._created_between(min_stars, max_stars, first_created, last_created)
            # Sorting millions only to count them would make the simulator far slower than the latency that it models.
            if "sort" in qualifiers:
                matches.sort(key=lambda repo: (_most_stars_first(repo), repo.id))
        else:
            matches = self._with_stars(min_stars, max_stars)

        for qualifier, wanted in qualifiers.items():
            if qualifier in _RANGED_VALUES:
                matches = _within_range(matches, qualifier, wanted)
            if qualifier not in _QUALIFIER_VALUES:
                continue
            is_unknown_language = qualifier == "language" and wanted not in _KNOWN_LANGUAGES
            if is_unknown_language and self.ignores_unknown:
                continue
            matches = [repo for repo in matches if _has_value(repo, qualifier, wanted)]
        return matches

    def _with_stars(self, min_stars: int, max_stars: int) -> list[Repo]:
        # The index is sorted by the negated star count, so a range of stars is one slice of it.
        start = bisect_left(self._index, -max_stars, key=_most_stars_first)
        end = bisect_right(self._index, -min_stars, key=_most_stars_first)
        return self._index[start:end]

    def _created_between(self, min_stars: int, max_stars: int, first_created: int, last_created: int) -> list[Repo]:
        """Millions of repositories can lie in one range of stars, so it gets a second index, by creation time."""
        stars = (min_stars, max_stars)
        if stars not in self._by_creation:
            self._by_creation[stars] = sorted(self._with_stars(*stars), key=attrgetter("created"))
        repos = self._by_creation[stars]
        start = bisect_left(repos, first_created, key=attrgetter("created"))
        end = bisect_right(repos, last_created, key=attrgetter("created"))
        return repos[start:end]

    def named(self, full_name: str) -> Repo | None:
        """Returns the repository with this owner/name, ignoring case."""
        wanted = full_name.lower()
        for repo in self.repos.values():
            if f"{repo.owner}/{repo.name}".lower() == wanted:
                return repo
        return None

    def owned_by(self, login: str) -> list[Repo]:
        return [repo for repo in self.repos.values() if repo.owner.lower() == login.lower()]

    def tracker(self, repo_id: int) -> Tracker:
        """Returns the repository's tracker, which is created empty on first use."""
        if repo_id in self.trackers:
            return self.trackers[repo_id]
        # With `setdefault`, a test and the server's thread get the same tracker even if both arrive here at once.
        return self.trackers.setdefault(repo_id, Tracker(repo_id))

    def releases(self, repo_id: int) -> ReleaseList:
        """Returns the repository's releases. It has none until some are published."""
        return self._release_lists.setdefault(repo_id, ReleaseList(repo_id))

    def arrivals(self, repo: Repo, today: date) -> Counter[date]:
        """Returns the repository's present stars, counted by the day on which they were given.

        The first call makes up a past. A later call reconciles that past with `repo.stars`: stars that were gained
        since are put on `today`, and stars that were lost are taken from the oldest days.
        """
        if repo.id not in self._arrivals:
            self._arrivals[repo.id] = _made_up_arrivals(repo, today)
        stars_by_day = self._arrivals[repo.id]

        change = repo.stars - stars_by_day.total()
        stars_by_day[today] += max(change, 0)
        lost_stars = max(-change, 0)
        for _ in range(lost_stars):
            oldest_day = min(_days_with_stars(stars_by_day))
            stars_by_day[oldest_day] -= 1
        return _days_with_stars(stars_by_day)

    def set_arrivals(self, repo: Repo, stars_by_day: Mapping[date, int]) -> None:
        """Replaces the repository's past stars, and sets its star count to their sum."""
        self._arrivals[repo.id] = Counter(stars_by_day)
        repo.stars = sum(stars_by_day.values())

    def burst(self, repo: Repo, stars: int, today: date) -> None:
        """Gives the repository this many more stars, all on `today`."""
        # The first call fixes the past at the old count, so that the second one puts all the new stars on `today`.
        self.arrivals(repo, today)
        repo.stars += stars
        self.arrivals(repo, today)
        self.reindex()

    def next_day(self) -> None:
        """Changes about a quarter of the star counts. Also, one repository is renamed, one deleted and one added."""
        for repo in self.repos.values():
            self._change_stars(repo)

        # All three changes happen in the top quarter, where a crawl is likely to meet them.
        top_quarter = self.top(max(len(self.repos) // 4, 3))
        renamed, deleted, overtaken = self.random.sample(top_quarter, 3)
        renamed.owner = f"{self.random.choice(_ADJECTIVES)}-labs"
        del self.repos[deleted.id]
        self.add(overtaken.stars + 1)
        self.reindex()

    def _change_stars(self, repo: Repo) -> None:
        """Applies one day's change to a star count. A repository with more stars can gain more."""
        if self.random.random() < _SHARE_CHANGING_DAILY:
            largest_gain = 3 + repo.stars // 2_000
            change = self.random.randint(-1, largest_gain)
            repo.stars = max(repo.stars + change, 0)
        if repo.id % _FAST_GROWING_EVERY == 0:
            largest_extra_gain = 10 + min(repo.stars // 25, 3_000)
            repo.stars += self.random.randint(0, largest_extra_gain)


def _most_stars_first(repo: Repo) -> int:
    """Returns the sort key of the search index."""
    return -repo.indexed_stars


def _parse_qualifiers(text: str) -> dict[str, str]:
    """Turns `web language:rust stars:>=5` into {"language": "rust", "stars": ">=5"}."""
    qualifiers = {}
    for term in text.split():
        if ":" in term:
            qualifier, value = term.split(":", 1)
            qualifiers[qualifier] = value
    return qualifiers


def _parse_range(text: str) -> tuple[int, int]:
    """Returns the lowest and the highest value of a range that is written as `5..9`, `>=5`, `<=9` or just `5`."""
    bounds = [_parse_bound(bound) for bound in text.lstrip("<>=").split("..")]
    lowest = 0 if text.startswith("<=") else bounds[0]
    highest = _NO_UPPER_BOUND if text.startswith(">=") else bounds[-1]
    return lowest, highest


def _parse_bound(text: str) -> int:
    """Parses a whole number, or turns an ISO time into epoch seconds."""
    if text.isdigit():
        return int(text)
    return int(datetime.fromisoformat(text).timestamp())


def _within_range(repos: list[Repo], qualifier: str, wanted: str) -> list[Repo]:
    lowest, highest = _parse_range(wanted)
    values = map(_RANGED_VALUES[qualifier], repos)
    return [repo for repo, value in zip(repos, values, strict=True) if value is not None and lowest <= value <= highest]


def _has_value(repo: Repo, qualifier: str, wanted: str) -> bool:
    values = _QUALIFIER_VALUES[qualifier](repo)
    return any(str(value).lower() == wanted for value in values)


def _made_up_arrivals(repo: Repo, today: date) -> Counter[date]:
    """Spreads the repository's stars over its life.

    Every fourth star comes shortly after a launch day. The others come at a rate that rises steadily until today.
    """
    repo_random = random.Random(repo.id)
    age_days = (today - repo.created_on).days
    launch_days_ago = repo_random.uniform(0.2, 0.9) * age_days
    stars_by_day: Counter[date] = Counter()
    for star in range(repo.stars):
        if star % 4 == 0:
            days_ago = launch_days_ago - repo_random.expovariate(1 / _MEAN_DAYS_AFTER_LAUNCH)
        else:
            days_ago = repo_random.triangular(low=0, high=age_days, mode=0)
        day = today - timedelta(days=max(int(days_ago), 0))
        stars_by_day[day] += 1
    return stars_by_day


def _days_with_stars(stars_by_day: Counter[date]) -> Counter[date]:
    """Returns a copy without the days that have no stars."""
    return Counter({day: stars for day, stars in stars_by_day.items() if stars > 0})

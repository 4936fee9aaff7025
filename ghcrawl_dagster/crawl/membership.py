"""Whether a repository that search did not return belongs to the population."""

from ghcrawl_dagster.github.objects.repositories import CountSearch, LookedUp, Repository
from ghcrawl_dagster.github.transport.steps import Steps, fetch_all
from ghcrawl_dagster.query.keys import OWNER_KEYS
from ghcrawl_dagster.query.model import Query
from ghcrawl_dagster.query.spelling import language_key

_OWNED = (*OWNER_KEYS, "repo")
_LICENSE_FAMILIES = ("cc", "gpl", "lgpl")


def is_eligible(repository: Repository) -> bool:
    """Search leaves the others out, but its index trails, and a lookup does not."""
    return not repository.is_fork and not repository.is_private


def belongs(query: Query, now: LookedUp) -> Steps[bool | None]:
    """None if neither its own values nor search can tell."""
    if (known := still_matches(query, now)) is not None:
        return known
    # If search knows the repository but not under the query, it has left. A single zero proves nothing.
    alone = f"repo:{now.owner}/{now.name}"
    terms = [term for term in query.terms if term.partition(":")[0] not in _OWNED]  # these would widen `repo:`
    narrowed = CountSearch(" ".join([*terms, alone]))
    first, indexed, second = yield from fetch_all([narrowed, CountSearch(alone), narrowed])
    return bool(first or second) if indexed or first or second else None


def still_matches(query: Query, now: LookedUp) -> bool | None:
    if not is_eligible(now) or not query.span.holds(now.star_count, int(now.created_at.timestamp())):
        return False
    names = {now.owner.lower(), f"{now.owner}/{now.name}".lower()}
    wanted, unwanted = ({value for key in _OWNED for value in query.values(sign + key)} for sign in ("", "-"))
    language = language_key(now.language or "")
    family = (now.license_key or "").partition("-")[0]
    licenses = {now.license_key, family if family in _LICENSE_FAMILIES else None}
    # Each `topic:` must hold, and `topic:a,b` holds if either does.
    wanted_topics = [set(value.split(",")) for value in query.values("topic")]
    unwanted_topics = {topic for value in query.values("-topic") for topic in value.split(",")}
    verdicts: dict[str, bool | None] = {
        **dict.fromkeys(_OWNED, not names.isdisjoint(wanted)),
        **dict.fromkeys((f"-{key}" for key in _OWNED), names.isdisjoint(unwanted)),
        "archived": str(now.is_archived).lower() in query.values("archived"),
        "topic": all(either.intersection(now.topics) for either in wanted_topics),
        "-topic": unwanted_topics.isdisjoint(now.topics),
        "-license": licenses.isdisjoint(query.values("-license")) and None,
        # A family may have members that are not named after it.
        "license": not licenses.isdisjoint(query.values("license"))
        or (False if set(query.values("license")).isdisjoint(_LICENSE_FAMILIES) else None),
        # GitHub knows more aliases than we do, so another name is no proof that it has left.
        "language": language in map(language_key, query.values("language")) or None,
        "-language": language not in map(language_key, query.values("-language")),
    }
    found = [verdicts.get(term.partition(":")[0]) if ":" in term else None for term in query.terms]
    return False if False in found else None if None in found else True

"""The qualifiers that GitHub's repository search has. A key is the part of a qualifier before its colon."""

OWNER_KEYS = ("org", "user", "owner")
NUMBER_KEYS = {"stars", "forks", "size", "followers", "topics", "good-first-issues", "help-wanted-issues"}
DATE_KEYS = {"created", "pushed"}
FLAG_KEYS = {"archived", "mirror", "template", "deployable", "deployed"}
REPEATABLE_KEYS = {"topic", "language", "license", "org", "user", "owner", "repo", "in", "is", "has"}
KNOWN_KEYS = NUMBER_KEYS | DATE_KEYS | FLAG_KEYS | REPEATABLE_KEYS | {"fork", "sort"}

# A crawl divides its population by these two, so a `Query` keeps them apart from its other terms, as a span.
SPAN_KEYS = ("stars", "created")

# Every crawl does what these terms ask for anyway, so they are accepted and left out.
IMPLIED_TERMS = {"is:public", "-is:private", "fork:false", "sort:stars", "sort:stars-desc"}

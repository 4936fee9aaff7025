"""The qualifiers that GitHub's repository search has, by the kind of value that they take."""

OWNER_KEYS = ("org", "user", "owner")
NUMBER_KEYS = {"stars", "forks", "size", "followers", "topics", "good-first-issues", "help-wanted-issues"}
DATE_KEYS = {"created", "pushed"}
FLAG_KEYS = {"archived", "mirror", "template", "deployable", "deployed"}
REPEATABLE_KEYS = {"topic", "language", "license", "org", "user", "owner", "repo", "in", "is", "has"}
KNOWN_KEYS = NUMBER_KEYS | DATE_KEYS | FLAG_KEYS | REPEATABLE_KEYS | {"fork", "sort"}
IMPLIED_TERMS = {"is:public", "-is:private", "fork:false", "sort:stars", "sort:stars-desc"}

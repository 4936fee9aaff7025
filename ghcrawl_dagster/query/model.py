"""A query that has been parsed and checked."""

from dataclasses import dataclass

from ghcrawl_dagster.query.ranges import span_qualifiers
from ghcrawl_dagster.values.crawl.ranges import Span


@dataclass(frozen=True)
class Query:
    """Selects a population of repositories.

    `stars:` and `created:` are held in `span`, and all other words and qualifiers in `terms`. A crawl adds limits of
    its own on stars and creation time, and GitHub does not intersect a repeated qualifier, so each must be sent once.
    """

    terms: tuple[str, ...] = ()
    span: Span = Span()  # noqa: RUF009 - A Span is frozen, so the default can be shared.

    def __str__(self) -> str:
        """Return the standard spelling, which names this population in the database."""
        return " ".join([*self.terms, *self.span_terms])

    @property
    def span_terms(self) -> list[str]:
        return span_qualifiers(self.span)

    def values(self, key: str) -> list[str]:
        """Return the values, without their quotes, of all terms with a key such as `language` or `-language`."""
        prefix = f"{key}:"
        return [term.removeprefix(prefix).strip('"') for term in self.terms if term.startswith(prefix)]

    def search_text(self, span: Span) -> str:
        """Return the text to send to GitHub for one part of the population. `span` replaces the query's own."""
        return " ".join([*self.terms, "is:public", *span_qualifiers(span)])

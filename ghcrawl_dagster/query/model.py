"""A query that has been parsed and checked."""

from dataclasses import dataclass

from ghcrawl_dagster.query.ranges import span_qualifiers
from ghcrawl_dagster.values.ranges import Span


@dataclass(frozen=True)
class Query:
    """A population. `stars:` and `created:` are held as a span, so that each is sent once, intersected with ours."""

    terms: tuple[str, ...] = ()
    span: Span = Span()  # noqa: RUF009 - frozen

    def __str__(self) -> str:
        """The one spelling that names this population in the database."""
        return " ".join([*self.terms, *self.span_terms])

    @property
    def span_terms(self) -> list[str]:
        return span_qualifiers(self.span)

    def values(self, key: str) -> list[str]:
        """Those of one qualifier, such as `language` or `-language`."""
        return [term.partition(":")[2].strip('"') for term in self.terms if term.startswith(f"{key}:")]

    def search_text(self, span: Span) -> str:
        return " ".join([*self.terms, "is:public", *span_qualifiers(span)])

"""Executes a GraphQL document, and returns only what it selects.

graphql-core parses and validates it, and works out fields and arguments. Its own walk over the results takes half a
millisecond for each repository, which would outweigh the crawler in every test and benchmark, so that part is here.
"""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import graphql
from graphql.execution.collect_fields import collect_sub_fields

Json = dict[str, Any]


class NodeError(Exception):
    """Raised by a resolver. The value becomes null, with an error at its path; the argument is the error's type."""


@cache
def _schema() -> graphql.GraphQLSchema:
    return graphql.build_schema(Path(__file__).with_name("schema.graphql").read_text())


@lru_cache(256)
def _validated(query: str) -> graphql.DocumentNode:
    document = graphql.parse(query)
    if errors := graphql.validate(_schema(), document):
        raise errors[0]
    return document


def execute(request: Json, root: Json) -> Json:
    """An object is a dict with a `__typename`. A callable in it is called with the field's arguments."""
    try:
        context = graphql.ExecutionContext.build(
            _schema(), _validated(request["query"]), raw_variable_values=request.get("variables")
        )
        if isinstance(context, list):
            raise context[0]
    except graphql.GraphQLError as error:
        return {"errors": [{"type": "UNPROCESSABLE", "message": error.message}]}
    walk = _Walk(context)
    data = walk.complete(root, [context.operation], (), {})
    return {"data": data, "errors": walk.errors} if walk.errors else {"data": data}


class _Walk:
    def __init__(self, context: graphql.ExecutionContext) -> None:
        self._context = context
        self._selected: dict[tuple[int, str], list[tuple[str, str, Any, Json]]] = {}
        self.errors: list[Json] = []

    def complete(self, value: Any, nodes: Any, path: tuple[str | int, ...], arguments: Json) -> Any:
        try:
            value = value(**arguments) if callable(value) else value
        except NodeError as error:
            self.errors.append({"type": str(error), "path": list(path), "message": "Not for you"})
            return None
        if isinstance(value, list):
            return [self.complete(item, nodes, (*path, n), {}) for n, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        return {
            key: self.complete(value[name], inner, (*path, key), given) if inner else value[name]
            for key, name, inner, given in self._fields(nodes, value["__typename"])
        }

    def _fields(self, nodes: Any, typename: str) -> list[tuple[str, str, Any, Json]]:
        if (selection := (id(nodes[0]), typename)) not in self._selected:
            context, variables = self._context, self._context.variable_values
            kind = graphql.assert_object_type(_schema().type_map[typename])
            self._selected[selection] = [
                (key, name, inner, graphql.get_argument_values(kind.fields[name], inner[0], variables))
                if inner[0].selection_set
                else (key, name, None, {})
                for key, inner in collect_sub_fields(_schema(), context.fragments, variables, kind, nodes).items()
                for name in [inner[0].name.value]
            ]
        return self._selected[selection]

"""Executes a GraphQL document, and returns only what it selects.

graphql-core parses and validates the document, and works out its fields and arguments. But graphql-core's own executor
takes half a millisecond for each repository, which would outweigh the crawler in every test and benchmark. So this
module builds the result itself.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import graphql
from graphql.execution.collect_fields import collect_sub_fields

Json = dict[str, Any]


class NodeError(Exception):
    """A resolver raises this to make its value null, and to add an error for it to the response.

    The argument is the error's type, such as NOT_FOUND.
    """


@cache
def _schema() -> graphql.GraphQLSchema:
    return graphql.build_schema(Path(__file__).with_name("schema.graphql").read_text())


@lru_cache(256)
def _parse_and_validate(query: str) -> graphql.DocumentNode:
    document = graphql.parse(query)
    if errors := graphql.validate(_schema(), document):
        raise errors[0]
    return document


def execute(request: Json, root: Json) -> Json:
    """Runs the request's query against `root`, and returns the body of the response.

    `root` and each object below it is a dict of fields with a `__typename`. A field whose value is an object or a list
    may instead hold a function, its *resolver*, which is called with the field's arguments if the query selects it.
    """
    try:
        context = _execution_context(request)
    except graphql.GraphQLError as error:
        return {"errors": [{"type": "UNPROCESSABLE", "message": error.message}]}
    executor = _Executor(context)
    data = executor.resolve(root, [context.operation], path=(), arguments={})
    if executor.errors:
        return {"data": data, "errors": executor.errors}
    return {"data": data}


def _execution_context(request: Json) -> graphql.ExecutionContext:
    """Checks the request's query and variables, and raises the first error in them."""
    document = _parse_and_validate(request["query"])
    context_or_errors = graphql.ExecutionContext.build(
        _schema(), document, raw_variable_values=request.get("variables")
    )
    if isinstance(context_or_errors, list):
        raise context_or_errors[0]
    return context_or_errors


@dataclass(frozen=True, slots=True)
class _SelectedField:
    """A field that the query selects from an object."""

    response_key: str  # This is the field's alias if it has one, and otherwise its name.
    name: str
    syntax_nodes: list[graphql.FieldNode] | None  # These hold the selection below the field. A scalar has None.
    arguments: Json


class _Executor:
    """Builds the result of one request, and collects the errors of its resolvers."""

    def __init__(self, context: graphql.ExecutionContext) -> None:
        self._context = context
        self._fields_cache: dict[tuple[int, str], list[_SelectedField]] = {}
        self.errors: list[Json] = []

    def resolve(self, value: Any, syntax_nodes: Any, path: tuple[str | int, ...], arguments: Json) -> Any:
        """Returns what `syntax_nodes` select from `value`. `path` is the value's place in the response."""
        if callable(value):
            try:
                value = value(**arguments)
            except NodeError as error:
                self.errors.append({"type": str(error), "path": list(path), "message": "Not for you"})
                return None
        if isinstance(value, list):
            return [self.resolve(item, syntax_nodes, (*path, index), {}) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value

        result = {}
        for field in self._selected_fields(syntax_nodes, value["__typename"]):
            field_value = value[field.name]
            if field.syntax_nodes:
                field_path = (*path, field.response_key)
                field_value = self.resolve(field_value, field.syntax_nodes, field_path, field.arguments)
            result[field.response_key] = field_value
        return result

    def _selected_fields(self, syntax_nodes: Any, typename: str) -> list[_SelectedField]:
        """Returns the fields that are selected from an object. They are cached, as all items of a list share them."""
        cache_key = (id(syntax_nodes[0]), typename)
        if cache_key not in self._fields_cache:
            self._fields_cache[cache_key] = self._collect_fields(syntax_nodes, typename)
        return self._fields_cache[cache_key]

    def _collect_fields(self, syntax_nodes: Any, typename: str) -> list[_SelectedField]:
        variables = self._context.variable_values
        object_type = graphql.assert_object_type(_schema().type_map[typename])
        nodes_by_key = collect_sub_fields(_schema(), self._context.fragments, variables, object_type, syntax_nodes)
        fields = []
        for response_key, field_nodes in nodes_by_key.items():
            # A query can select one field several times, but its name and arguments are the same each time.
            first_node = field_nodes[0]
            name = first_node.name.value
            if first_node.selection_set:
                arguments = graphql.get_argument_values(object_type.fields[name], first_node, variables)
                fields.append(_SelectedField(response_key, name, field_nodes, arguments))
            else:
                fields.append(_SelectedField(response_key, name, syntax_nodes=None, arguments={}))
        return fields

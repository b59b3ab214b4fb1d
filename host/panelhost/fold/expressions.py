"""CEL expressions over a row. They are parsed and interpreted, never run as code."""

import re
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from panelhost.fold.entities import Entity
from panelhost.fold.reader import Node, suggestion
from panelhost.fold.world import Row, View, strict
from panelhost.wire import JsonObject

if TYPE_CHECKING:
    import cel

EXPRESSION_CHARACTERS = 2000

STRING = r"""[rR](?:"[^"]*"|'[^']*')|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
STRING_OR_INTEGER = re.compile(rf"{STRING}|(?<![\w.])(?<![\d.][eE][-+])(\d+)(?![\w.])")
# The library's size() counts a text's bytes, where CEL counts characters. The name is as long, so columns stay.
STRING_OR_SIZE, OWN_SIZE = re.compile(rf"{STRING}|\b(size)(?=\s*\()"), "_len"
MACRO_VARIABLE = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)")
WRITE_NAMES = ("viewer", "context", "params")
TYPE_NAMES = ("int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type")
BUILT_IN_FUNCTIONS = (
    *("size", "contains", "startsWith", "endsWith", "matches", "timestamp", "duration", "type", "dyn"),
    *("int", "uint", "double", "string", "bytes", "getFullYear", "getMonth", "getDate", "getDayOfMonth"),
    *("getDayOfWeek", "getDayOfYear", "getHours", "getMinutes", "getSeconds", "getMilliseconds"),
)
ADDED_FUNCTIONS = ("min", "max", "sum", "trim", "lowerAscii", "upperAscii", "split", "join", "distinct")
FROM_JAVASCRIPT = "CEL is not JavaScript: write == and !=, size(x) for x.length, and list.exists(x, test) for some()."


class Expression:
    """Importing CEL takes a fifth of a second, so nothing is compiled before `verify`."""

    def __init__(self, node: Node, entity: Entity, entities: dict[str, Entity]) -> None:
        self.source = node.text()
        if len(self.source) > EXPRESSION_CHARACTERS:
            raise node.fault(f"It is longer than {EXPRESSION_CHARACTERS} characters.", "Split it into several.")
        self._node, self._entity, self._entities = node, entity, entities
        self._code = re.sub(STRING, '""', self.source)
        self._names = set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", self._code))
        self.reads_world = "world" in self._names
        self.reads_write = not self._names.isdisjoint(WRITE_NAMES)
        self._collections = self._members("world")
        self._row_fields = self._members("row")

    def verify(self) -> None:
        """Raises InvalidFile for an expression that could never be evaluated."""
        node, fields = self._node, self._entity.fields
        try:
            program = self._programs[-1][0]
        except ValueError as error:
            detail = re.search(r"<input>:\d+:(\d+): (.{,100})", str(error))
            cause = f", at column {detail[1]}: {detail[2].rstrip('.')}" if detail else ""
            raise node.fault(f"This is not a CEL expression{cause}.", FROM_JAVASCRIPT) from None
        names = [*fields, "row", "world", *WRITE_NAMES]
        collections = [entity.collection for entity in self._entities.values()]
        variables = set(program.variables()) - {*TYPE_NAMES, *MACRO_VARIABLE.findall(self._code)}
        functions = {name for name in program.functions() if name[0].isalpha()}
        for noun, used, known in [
            ("function", functions, [*BUILT_IN_FUNCTIONS, *ADDED_FUNCTIONS]),
            (f"field of {self._entity.name} called", variables, names),
            (f"field of {self._entity.name} called", self._row_fields or set(), list(fields)),
            ("collection", self._collections or set(), collections),
        ]:
            for name in sorted(used.difference(known)):
                raise node.fault(f'There is no {noun} "{name}".', suggestion(name, known))
        is_length_a_field = any("length" in entity.fields for entity in self._entities.values())
        if re.search(r"\.length\b", self._code) and not is_length_a_field:
            raise node.fault("There is no .length in CEL.", FROM_JAVASCRIPT)

    def reads(self, collection: str) -> bool:
        return self.reads_world and (self._collections is None or collection in self._collections)

    def inputs(self, row: Row) -> Hashable:
        """The part of a row that decides the outcome."""
        fields = row.keys() if self._row_fields is None else row.keys() & (self._names | self._row_fields)
        return tuple((field, strict(row[field])) for field in sorted(fields) if field != "schemaVersion")

    def bind(self, view: View, write: JsonObject) -> Callable[[Row], str | None]:
        """A test of rows in one world. It gives None if the expression holds, and else any error as text."""
        import cel

        shared = {name: value for name, value in write.items() if name in self._names}
        if self.reads_world:
            every = [*view.collections(), *(entity.collection for entity in self._entities.values())]
            shared["world"] = {name: [row for _, row in view.rows(name)] for name in self._collections or every}
        contexts: dict[cel.Program, cel.Context] = {}

        def test(row: Row) -> str | None:
            def look_up(name: str) -> Any:
                return None if name in shared else convert(row if name == "row" else row.get(name))

            # A resolver cannot answer with null, so nulls are passed as variables, in a context for this row alone.
            nulls = {name: None for name in self._names if row.get(name, True) is None}
            problem = ""
            for program, convert in self._programs:
                try:
                    context = None if nulls else contexts.get(program)
                    if context is None:
                        context = cel.Context({**nulls, **convert(shared)}, self._functions(convert))
                    if not nulls:
                        contexts[program] = context
                    context.set_variable_resolver(look_up)
                    return None if program.execute(context) else ""
                except Exception as error:
                    problem = str(error).split(". ")[0]
                    if not isinstance(error, TypeError):
                        break
            return problem

        return test

    @cached_property
    def _programs(self) -> "list[tuple[cel.Program, Callable[[Any], Any]]]":
        """JSON has one kind of number, while CEL refuses `2 * 1.5` and makes `3 / 2` one.

        So arithmetic is done in doubles, and as written only where that fails: with % or an index.
        """
        import cel

        source = STRING_OR_SIZE.sub(lambda match: OWN_SIZE if match[1] else match[0], self.source)
        as_written = (cel.compile(source), lambda value: value)
        if not re.search(r"[-+*/]", self._code):
            return [as_written]
        in_doubles = STRING_OR_INTEGER.sub(lambda match: f"{match[1]}.0" if match[1] else match[0], source)
        return [(cel.compile(in_doubles), _to_doubles), as_written]

    def _functions(self, convert: Callable[[Any], Any]) -> dict[str, Callable[..., Any]]:
        return {**self._added_functions, OWN_SIZE: lambda value: convert(len(value))}

    @cached_property
    def _added_functions(self) -> dict[str, Callable[..., Any]]:
        from cel.stdlib import STDLIB_FUNCTIONS

        return {name: STDLIB_FUNCTIONS[name] for name in self._programs[-1][0].functions() if name in ADDED_FUNCTIONS}

    def _members(self, name: str) -> set[str] | None:
        """What follows `name.` in the source, or None if the whole of it is used."""
        members = set(re.findall(rf"(?<![\w.]){name}\b(?:\.(\w+)\b(?!\s*\())?", self._code))
        return None if "" in members else members


def _to_doubles(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _to_doubles(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_to_doubles(item) for item in value]
    return float(value) if type(value) is int else value

"""Parse formula text into a tree, with R's operator precedence.

As in R, one grammar serves the formula and the expressions inside it. Nodes are nested
tuples, so they hash, compare and save as plain data, and differently quoted names are equal:

    ("name", text)    ("constant", value)    ("unary", operator, node)
    ("chain", first, ((operator, node), ...))    ("list", (node, ...))
    ("call", node, (node, ...), ((keyword, node), ...))
    ("attribute", node, text)    ("index", node, node)

A run of operators of one precedence is a single flat chain, so long sums do not recurse.
"""

import keyword
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ..exceptions import FormulaError

Node = tuple[Any, ...]

DOT: Node = ("name", ".")
MAX_NESTING = 60

_NAME = r"(?:[^\W\d]|\.)[\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?(?![\w.]))
    | (?:(?:base|stats|splines)::)?(?P<name>{_NAME})
    | `(?P<quoted>(?:\\.|[^`\\])+)`
    | (?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    | (?P<operator>%in%|%/%|%%|\*\*|//|[<>=!]=|[-+*/^:~<>=!&|%,()\[\]])
    | (?P<stray>\S+)
    )""",
    re.VERBOSE | re.DOTALL,
)
_PRECEDENCE = {
    "|": 1,
    "&": 2,
    **dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], 4),
    **dict.fromkeys(["+", "-"], 5),
    **dict.fromkeys(["*", "/", "%", "//"], 6),
    **dict.fromkeys(["%in%", "%%", "%/%"], 7),
    ":": 8,
    "^": 10,
}
_UNARY = {"!": 3, "~": 9, "-": 9, "+": 9}
_CONSTANTS = {
    "TRUE": True,
    "True": True,
    "FALSE": False,
    "False": False,
    "NULL": None,
    "None": None,
}


def parse_formula(text: str) -> tuple[Node | None, Node]:
    """Return the trees of the left side (None if it is empty) and of the right side."""
    if not isinstance(text, str):
        raise FormulaError(
            f"The formula must be text such as 'y ~ .', not {type(text).__name__}. "
            "It comes first, and the data second."
        )
    return _parse_formula(text)


@lru_cache(maxsize=16)
def _parse_formula(text: str) -> tuple[Node | None, Node]:
    parser = _Parser(text)
    left = None if parser.at("~") else parser.expression()
    if parser.kind == "end":
        raise parser.error("Expected '~', as in 'y ~ x'")
    parser.expect("~")
    right = parser.expression()
    if parser.kind != "end":
        if parser.at("~"):
            raise parser.error("A formula has only one '~'")
        raise parser.error("Expected an operator such as '+'. A name with spaces needs `backticks`")
    return left, right


def parse_expression(text: str) -> Node:
    """Return the tree of one expression, such as ``age > 30``."""
    parser = _Parser(text)
    node = parser.expression()
    if parser.kind != "end":
        raise parser.error("Expected an operator. Join conditions with '&' and '|'")
    return node


def _unescape(text: str) -> str:
    return re.sub(r"\\([\\`'\"])", r"\1", text)


def _tokens(text: str) -> Iterator[tuple[str, str, int]]:
    for match in _TOKEN.finditer(text.rstrip()):
        kind = str(match.lastgroup)
        yield kind, "^" if match[0].strip() == "**" else match[kind], match.start(kind)
    yield "end", "", len(text)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.depth = 0
        self.tokens = _tokens(text)
        self.kind, self.value, self.position = next(self.tokens)

    def advance(self) -> str:
        value = self.value
        self.kind, self.value, self.position = next(self.tokens)
        return value

    def at(self, operator: str) -> bool:
        return self.kind == "operator" and self.value == operator

    def expect(self, operator: str) -> None:
        if not self.at(operator):
            hint = ". A name with spaces needs `backticks`" if self.kind == "name" else ""
            raise self.error(f"Expected '{operator}'{hint}")
        self.advance()

    def error(self, problem: str) -> FormulaError:
        start = max(0, self.position - 40)
        excerpt = re.sub(r"\s", " ", self.text[start : self.position + 40])
        marker = " " * (self.position - start) + "^" * max(1, min(len(self.value), 40))
        return FormulaError(f"Cannot read the formula. {problem}:\n    {excerpt}\n    {marker}")

    def deepen(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"It is nested more than {MAX_NESTING} levels deep")

    def precedence(self) -> int:
        return _PRECEDENCE.get(self.value, 0) if self.kind == "operator" else 0

    def expression(self, above: int = 0) -> Node:
        self.deepen()
        if self.kind == "operator" and self.value in _UNARY:
            operator = self.advance()
            node: Node = ("unary", operator, self.expression(_UNARY[operator]))
        else:
            node = self.suffixes(self.atom())
        while (level := self.precedence()) > above:
            links: list[tuple[str, Node]] = []
            while self.precedence() == level:
                if links and level == _PRECEDENCE["<"]:
                    raise self.error("Comparisons cannot be chained. Join them with '&'")
                operator = self.advance()
                # Powers group to the right.
                links.append((operator, self.expression(level - (operator == "^"))))
            node = ("chain", node, tuple(links))
        self.depth -= 1
        return node

    def atom(self) -> Node:
        if self.kind == "number":
            digits = self.advance().rstrip("L")
            whole = digits.isdecimal() and len(digits) < 40
            return ("constant", int(digits) if whole else float(digits))
        if self.kind == "string":
            return ("constant", _unescape(self.advance()[1:-1]))
        if self.kind == "quoted":
            return ("name", _unescape(self.advance()))
        if self.kind == "name":
            name = self.advance()
            return ("constant", _CONSTANTS[name]) if name in _CONSTANTS else ("name", name)
        if self.at("["):
            return ("list", self.arguments("]")[0])
        if self.at("("):
            self.advance()
            node = self.expression()
            if self.at(","):
                return ("list", (node, *self.arguments(")")[0]))
            self.expect(")")
            return node
        hint = ". An unusual name needs `backticks`" if self.kind == "stray" else ""
        raise self.error(f"Expected a name, a number or '('{hint}")

    def suffixes(self, node: Node) -> Node:
        depth = self.depth
        while True:
            if self.at("("):
                node = self.call(node)
            elif self.at("["):
                self.advance()
                node = ("index", node, self.expression())
                self.expect("]")
            elif self.kind == "name" and self.value[0] == "." and self.value != ".":
                node = ("attribute", node, self.advance()[1:])
            else:
                self.depth = depth
                return node
            self.deepen()

    def call(self, function: Node) -> Node:
        arguments, keywords = self.arguments(")")
        if function == ("name", "Q") and len(arguments) == 1 and arguments[0][0] == "constant":
            return ("name", str(arguments[0][1]))
        return ("call", function, arguments, keywords)

    def arguments(self, closing: str) -> tuple[tuple[Node, ...], tuple[tuple[str, Node], ...]]:
        arguments, keywords = [], []
        self.advance()
        while not self.at(closing):
            node = self.expression()
            if self.at("=") and node[0] == "name" and closing == ")":
                self.advance()
                keywords.append((node[1], self.expression()))
            else:
                arguments.append(node)
            if not self.at(","):
                break
            self.advance()
        self.expect(closing)
        return tuple(arguments), tuple(keywords)


def quote(name: str) -> str:
    """Write a column's name as it must be typed in a formula."""
    if re.fullmatch(_NAME, name) and name not in _CONSTANTS and not keyword.iskeyword(name):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def label(node: Node) -> str:
    """Name a variable in output: a column as it is given, an expression in standard spacing."""
    return node[1] if node[0] == "name" else _source(node)


def _source(node: Node, above: int = 0) -> str:
    match node:
        case ("name", name):
            return quote(name)
        case ("constant", value):
            return f'"{value}"' if isinstance(value, str) else repr(value)
        case ("list", items):
            return f"[{', '.join(map(_source, items))}]"
        case ("call", function, arguments, keywords):
            parts = [*map(_source, arguments), *(f"{k}={_source(v)}" for k, v in keywords)]
            return f"{_source(function, 11)}({', '.join(parts)})"
        case ("attribute", owner, name):
            return f"{_source(owner, 11)}.{name}"
        case ("index", owner, key):
            return f"{_source(owner, 11)}[{_source(key)}]"
        case ("unary", operator, operand):
            level = _UNARY[operator]
            text = operator + _source(operand, level)
        case _:
            level = _PRECEDENCE[node[2][0][0]]
            gap = "" if level >= _PRECEDENCE[":"] else " "
            links = (f"{gap}{op}{gap}{_source(operand, level)}" for op, operand in node[2])
            text = _source(node[1], level) + "".join(links)
    return f"({text})" if level <= above else text


def children(node: Node) -> tuple[Node, ...]:
    """The expressions directly within one. A call's first is its function."""
    match node:
        case ("list", items):
            return items
        case ("call", function, arguments, keywords):
            return function, *arguments, *(value for _, value in keywords)
        case ("chain", first, links):
            return first, *(operand for _, operand in links)
    return tuple(part for part in node[1:] if isinstance(part, tuple))


def names_in(node: Node, methods: bool = True) -> Iterator[str]:
    """Yield every name that an expression reads as a value, or with ``methods`` as ``x.f()``."""
    if node[0] == "name":
        yield node[1]
        return
    parts = children(node)
    # The "function" x.abs of x.abs() reads the column x.
    if node[0] == "call" and parts[0][0] == "name" and not (methods and "." in parts[0][1]):
        parts = parts[1:]
    for part in parts:
        yield from names_in(part, methods)

"""Rewrites for ordinary Python that the sandbox would refuse or run differently.

Each one sends a construct to a function in prelude.monty. docs/plans.md lists what remains.
"""

import ast
import re

from reviser.execution.python.splice import Splicer

# What a name or dotted name becomes when it is called, by its full name after imports.
_CALLS = {
    "datetime.timedelta": "_rv_timedelta",
    "datetime.datetime.today": "_rv_today",
    "datetime.datetime.utcnow": "_rv_utcnow",
    "collections.OrderedDict": "dict",
    "re.sub": "_rv_sub",
    "map": "_rv_map",
    "filter": "_rv_filter",
}
_VALUES = {
    "ConnectionError": "OSError",
    "IOError": "OSError",
    "__name__": "_rv_name",
    "datetime.UTC": "_rv_utc()",
}
_METHODS = {"isocalendar", "sort", "difference_update", "intersection_update"}
_EAGER = {"reversed", "zip", "enumerate"}
_TYPES = {"str", "dict", "list", "set"}
_OPERATOR = re.compile(rb"(?:[\s()\\]|#.*)*")


def bridge(splicer: Splicer, nodes: list[ast.AST], quoted: set[int]) -> None:
    bridges = _Bridges(splicer, nodes)
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            bridges.imports(node)
        elif isinstance(node, ast.Assign | ast.Return) and node.value:
            bridges.iterator(node.value)
        elif not isinstance(node, ast.Call | ast.BinOp | ast.Name | ast.Attribute) or (
            id(node) in quoted and not _placed(splicer, node)
        ):
            continue
        elif isinstance(node, ast.Call):
            bridges.call(node)
        elif isinstance(node, ast.BinOp):
            bridges.arithmetic(node)
        elif isinstance(node.ctx, ast.Load):
            bridges.value(node)


def _placed(splicer: Splicer, node: ast.expr) -> bool:
    """Whether a node inside an f-string is really where the parser says."""
    try:
        return ast.dump(ast.parse(splicer.text(node), mode="eval").body) == ast.dump(node)
    except (SyntaxError, IndexError):
        return False


class _Bridges:
    def __init__(self, splicer: Splicer, nodes: list[ast.AST]) -> None:
        self.splicer = splicer
        self.meanings: dict[str, str] = {}
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.meanings.setdefault(node.id, "")
            elif isinstance(node, ast.arg):
                self.meanings.setdefault(node.arg, "")
            elif isinstance(node, ast.FunctionDef):
                self.meanings.setdefault(node.name, "")
            elif isinstance(node, ast.Import):
                self.meanings |= {a.asname or a.name: a.name for a in node.names}
            elif isinstance(node, ast.ImportFrom):
                self.meanings |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
        self.durations = bool({"datetime", "datetime.timedelta"} & set(self.meanings.values()))
        self.functions = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}

    def name(self, node: ast.expr) -> str:
        """The builtin or imported thing that an expression names, or nothing."""
        if isinstance(node, ast.Name):
            return self.meanings.get(node.id, node.id)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name | ast.Attribute):
            owner = self.name(node.value)
            return owner and f"{owner}.{node.attr}"
        return ""

    def rename(self, node: ast.expr, text: str) -> None:
        if node.lineno == node.end_lineno:
            self.splicer.replace(*self.splicer.span(node), text)

    def imports(self, node: ast.ImportFrom) -> None:
        """Drop imports of what the sandbox lacks; each use is bridged where it stands."""
        gone = {"collections.OrderedDict", "datetime.UTC"}
        kept = [a for a in node.names if f"{node.module}.{a.name}" not in gone]
        if node.module == "__future__" or len(kept) < len(node.names):
            usable = kept and node.module != "__future__"
            text = ast.unparse(ast.ImportFrom(node.module, kept, 0)) if usable else "pass"
            padding = " \\\n" * self.splicer.text(node).count("\n")
            self.splicer.replace(*self.splicer.span(node), text.replace(" ", f" {padding}", 1))

    def value(self, node: ast.Name | ast.Attribute) -> None:
        name = self.name(node)
        owner, _, method = name.partition(".")
        if name in _VALUES:
            self.rename(node, _VALUES[name])
        elif owner in _TYPES and method.isidentifier() and method not in ("fromkeys", "maketrans"):
            self.rename(node, f"(lambda _rv_s, *_rv_a: _rv_s.{method}(*_rv_a))")

    def iterator(self, node: ast.expr) -> None:
        """The sandbox makes lists of these, and `next` refuses a list."""
        eager = isinstance(node, ast.Call) and self.name(node.func) in _EAGER
        if eager or isinstance(node, ast.GeneratorExp):
            self.splicer.wrap(node, "iter(", ")")

    def call(self, node: ast.Call) -> None:
        name = self.name(node.func)
        first = node.args[0] if node.args else None
        key = next((k.value for k in node.keywords if k.arg == "key"), None)
        method = node.func.attr if isinstance(node.func, ast.Attribute) else None
        if name in _CALLS:
            self.rename(node.func, _CALLS[name])
        if first and name in ("map", "filter"):
            self.bound_method(first)
        elif first and name in ("next", "any", "all"):
            self.short_circuit(node, name, first)
        elif key and name in ("sorted", "min", "max"):
            self.bound_method(key)
            if self.may_call_tools(key):
                self.rename(node.func, f"_rv_{name}")
        elif isinstance(node.func, ast.Attribute) and method in _METHODS:
            if method == "sort" and not key:
                return
            if key:
                self.bound_method(key)
            _, end = self.splicer.span(node.func)
            dot = self.splicer.data.rindex(b".", 0, end)
            self.splicer.wrap(node.func, f"_rv_{method}(")
            self.splicer.replace(dot, end, ")")

    def may_call_tools(self, function: ast.expr) -> bool:
        """The sandbox cannot pause for a tool inside a builtin's callback."""
        if isinstance(function, ast.Lambda):
            return any(isinstance(node, ast.Call) for node in ast.walk(function))
        return not self.name(function)

    def bound_method(self, node: ast.expr) -> None:
        """A builtin type's method cannot be passed around, only called."""
        if isinstance(node, ast.Attribute) and not self.name(node):
            self.splicer.wrap(node, "(lambda *_rv_a: ", "(*_rv_a))")

    def short_circuit(self, node: ast.Call, name: str, items: ast.expr) -> None:
        """Stop a generator expression at the deciding item, as CPython would."""
        binds = any(isinstance(part, ast.NamedExpr) for part in ast.walk(items))
        if isinstance(items, ast.GeneratorExp) and not binds:
            self.rename(node.func, f"_rv_{name}")
            self.splicer.wrap(items, "(lambda: ", ")")
            self.splicer.wrap(items.elt, f"_rv_{name}_item((", "))")
        elif name == "next" and isinstance(items, ast.GeneratorExp):
            self.splicer.wrap(items, "(iter(", "))")
        elif name == "next":
            self.iterator(items)

    def arithmetic(self, node: ast.BinOp) -> None:
        """A duration times, or divided by, a float."""
        whole = isinstance(node.right, ast.Constant) and isinstance(node.right.value, int)
        if self.durations and isinstance(node.op, ast.Mult | ast.Div) and not whole:
            gap = _OPERATOR.match(self.splicer.data, self.splicer.span(node.left)[1])
            at = gap.end() if gap else 0
            self.splicer.wrap(
                node, "_rv_mul(" if isinstance(node.op, ast.Mult) else "_rv_div(", ")"
            )
            self.splicer.replace(at, at + 1, ",")

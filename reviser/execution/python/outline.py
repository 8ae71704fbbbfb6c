"""What a plan's source says without being run."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

# What the sandbox can import, less the modules that only reach for files or the system.
MODULES = (
    "base64", "binascii", "bisect", "collections", "copy", "csv", "dataclasses", "datetime",
    "decimal", "fnmatch", "functools", "hashlib", "itertools", "json", "math", "random", "re",
    "statistics", "time", "tomllib", "typing", "unicodedata",
)  # fmt: skip
_UNSUPPORTED = {
    ast.Yield: "`yield`; build a list",
    ast.YieldFrom: "`yield from`; build a list",
    ast.Delete: "`del`; use .pop()",
    ast.AsyncFunctionDef: "`async def`; tools are called without await",
    ast.TryStar: "`except*`",
}
_COMPOUND = (
    ast.If,
    ast.For,
    ast.While,
    ast.Try,
    ast.With,
    ast.Match,
    ast.FunctionDef,
    ast.ClassDef,
)
RESERVED = "_rv_"


@dataclass
class Outline:
    problems: list[tuple[int, str]] = field(default_factory=list)
    """Why the plan cannot run at all."""
    lines: list[int] = field(default_factory=list)
    """The lines that coverage counts."""
    tools: list[tuple[int, str, list[str]]] = field(default_factory=list)
    """Each mention of a tool: its line, name and keyword arguments."""
    keys: list[tuple[int, str]] = field(default_factory=list)
    """Constant keys that the plan reads and never writes itself."""
    assumptions: list[tuple[int, str]] = field(default_factory=list)


def parse(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def counted(nodes: list[ast.AST]) -> Iterator[ast.stmt]:
    """The simple statements inside functions, less their docstrings."""
    inside = {id(n) for top in nodes if isinstance(top, ast.ClassDef) for n in top.body}
    inside |= {id(n) for top in nodes if isinstance(top, ast.Module) for n in top.body}
    for node in nodes:
        if isinstance(node, ast.stmt) and not isinstance(node, _COMPOUND):
            docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if id(node) not in inside and not docstring:
                yield node


@lru_cache(maxsize=4096)
def outline(source: str, entry: str = "run") -> Outline:
    if not source.strip():
        return Outline([(1, "the plan is missing or empty; write it, or try `reviser draft`")])
    try:
        tree = parse(source)
    except SyntaxError as error:
        return Outline([(error.lineno or 1, f"SyntaxError: {error.msg}")])
    except (ValueError, RecursionError, MemoryError) as error:
        return Outline([(1, f"cannot be parsed: {error or 'nested too deeply'}")])
    nodes = list(ast.walk(tree))
    function = next(
        (n for n in reversed(tree.body) if isinstance(n, ast.FunctionDef) and n.name == entry), None
    )
    problems = sorted(_unsupported(nodes))
    if not function or not _takes_two(function.args):
        problems.append((function.lineno if function else 1, f"needs `def {entry}(inputs, tools)`"))
    root = function.args.args[1].arg if function and len(function.args.args) > 1 else "tools"
    return Outline(
        problems=problems,
        lines=sorted({node.lineno for node in counted(nodes)}),
        tools=sorted(_tools(nodes, root)),
        keys=_keys(nodes),
        assumptions=sorted((n.lineno, assumption(n)) for n in nodes if isinstance(n, ast.Assert)),
    )


def assumption(node: ast.Assert) -> str:
    """An assumption's name: its message if that is fixed, or else its test."""
    if isinstance(node.msg, ast.Constant):
        return str(node.msg.value)
    return ast.unparse(node.test)


def _takes_two(args: ast.arguments) -> bool:
    positional = len(args.posonlyargs) + len(args.args)
    return positional - len(args.defaults) <= 2 and (positional >= 2 or bool(args.vararg))


def _unsupported(nodes: list[ast.AST]) -> Iterator[tuple[int, str]]:
    classes = {node.name for node in nodes if isinstance(node, ast.ClassDef)} | {"object"}
    for node in nodes:
        if type(node) in _UNSUPPORTED:
            yield getattr(node, "lineno", 1), f"the sandbox has no {_UNSUPPORTED[type(node)]}"
        elif isinstance(node, ast.Name) and node.id.startswith(RESERVED):
            yield node.lineno, f"names that start with {RESERVED} are reserved"
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = [a.name for a in node.names] if isinstance(node, ast.Import) else [node.module]
            for name in names:
                if name not in (*MODULES, "__future__"):
                    yield node.lineno, f"cannot import {name}; plans have {', '.join(MODULES)}"
        elif isinstance(node, ast.ClassDef):
            for base in map(ast.unparse, node.bases):
                if base not in classes:
                    yield node.lineno, f"the sandbox cannot subclass {base}"
        elif isinstance(node, ast.FunctionDef) and node.name == "__getattr__":
            yield node.lineno, "the sandbox has no `__getattr__`"


def _tools(nodes: list[ast.AST], root: str) -> Iterator[tuple[int, str, list[str]]]:
    """Follow `tools.a.b`, also through a name that only ever means `tools.a`."""
    aliases = {root: ""}

    def dotted(node: ast.AST) -> str | None:
        parts = []
        while isinstance(node, ast.Attribute):
            parts.append(node.attr)
            node = node.value
        if isinstance(node, ast.Name) and node.id in aliases:
            return ".".join([aliases[node.id], *reversed(parts)]).strip(".")
        return None

    bound = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    bound += [n.arg for n in nodes if isinstance(n, ast.arg)]
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            name = dotted(node.value)
            if name and bound.count(target.id) == 1:
                aliases[target.id] = name
    calls = {id(node.func): node for node in nodes if isinstance(node, ast.Call)}
    inner = {id(node.value) for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        whole = isinstance(node, ast.Attribute) and id(node) not in inner
        if (whole or id(node) in calls) and (name := dotted(node)):
            call = calls.get(id(node))
            keywords = [k.arg for k in call.keywords if k.arg] if call else []
            yield getattr(node, "lineno", 1), name, keywords


def _keys(nodes: list[ast.AST]) -> list[tuple[int, str]]:
    read, written = set(), set()
    for node in nodes:
        match node:
            case ast.Subscript(slice=ast.Constant(value=str(key)), ctx=ast.Load()):
                read.add((node.lineno, key))
            case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(key)), *_]):
                read.add((node.lineno, key))
            case ast.Subscript(slice=ast.Constant(value=key), ctx=ast.Store()):
                written.add(key)
            case ast.Dict(keys=keys):
                written.update(key.value for key in keys if isinstance(key, ast.Constant))
            case ast.Call(func=ast.Name(id="dict"), keywords=keywords):
                written.update(keyword.arg for keyword in keywords)
    return sorted((line, key) for line, key in read if key not in written)

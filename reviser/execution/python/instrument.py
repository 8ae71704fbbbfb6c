"""Making a plan report its coverage, branches and assumptions from inside the sandbox."""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from reviser.execution.python.bridges import bridge
from reviser.execution.python.outline import assumption, counted, parse
from reviser.execution.python.splice import Splicer


@dataclass(frozen=True)
class Branch:
    line: int
    kind: str
    """if, assert or except."""
    test: str
    operands: list[str]


@dataclass(frozen=True)
class Program:
    prelude: str
    body: str
    """The plan, with every line where it was."""
    branches: list[Branch]


@lru_cache(maxsize=256)
def instrument(source: str) -> Program:
    nodes = list(ast.walk(parse(source)))
    splicer = Splicer(source)
    # Python 3.11 misplaces the nodes of f-strings, so their conditions go unwatched.
    quoted = {id(n) for top in nodes if isinstance(top, ast.JoinedStr) for n in ast.walk(top)}
    branches: list[Branch] = []

    def watch(test: ast.expr, kind: str, name: str) -> None:
        number = len(branches)
        operands = _operands(test)
        branches.append(Branch(test.lineno, kind, name, [_label(splicer, n) for n in operands]))
        splicer.wrap(test, f"_rv_{kind}({number}, (", "))")
        for index, operand in enumerate(operands):
            splicer.wrap(operand, f"_rv_operand({number}, {index}, (", "))")

    simple = list(counted(nodes))
    for statement in simple:
        splicer.wrap(statement, f"_rv_lines[{statement.lineno}] = 1; ")
    for node in nodes:
        if id(node) in quoted:
            continue
        if isinstance(node, ast.If | ast.IfExp | ast.While):
            if not isinstance(node.test, ast.Constant):
                watch(node.test, "if", _label(splicer, node.test))
        elif isinstance(node, ast.comprehension):
            for test in node.ifs:
                watch(test, "if", _label(splicer, test))
        elif isinstance(node, ast.Assert):
            if node.msg:
                splicer.wrap(node.msg, "_rv_stop(_rv_lines, _rv_log, str((", ")))")
            else:
                splicer.wrap(node.test, "(", "), _rv_stop(_rv_lines, _rv_log, None)")
            watch(node.test, "assert", assumption(node))
        elif isinstance(node, ast.ExceptHandler) and node.body[0] in simple:
            branches.append(_watch_handler(splicer, node, len(branches)))
    bridge(splicer, nodes, quoted)
    body = splicer.result()
    return Program(_prelude_for(body), body, branches)


def _watch_handler(splicer: Splicer, handler: ast.ExceptHandler, number: int) -> Branch:
    name = handler.name or "_rv_error"
    start, _ = splicer.span(handler)
    if not handler.type:
        splicer.replace(start, start + len("except"), f"except BaseException as {name}")
    elif not handler.name:
        colon = splicer.data.index(b":", splicer.span(handler.type)[1])
        splicer.replace(colon, colon, f" as {name}")
    splicer.wrap(handler.body[0], f"_rv_caught({number}, {name}); ")
    caught = _label(splicer, handler.type) if handler.type else ""
    return Branch(handler.lineno, "except", f"except {caught}".strip(), ["error"])


def _operands(test: ast.expr) -> list[ast.expr]:
    """The parts of a condition whose values explain its result."""
    match test:
        case ast.BoolOp(values=parts):
            return [operand for part in parts for operand in _operands(part)]
        case ast.UnaryOp(op=ast.Not(), operand=part):
            return _operands(part)
        case ast.Call(func=ast.Name(id="isinstance"), args=[part, _]):
            parts = [part]
        case ast.Call(func=ast.Attribute(value=part, attr="startswith" | "endswith" | "isdigit")):
            parts = [part]
        case ast.Compare(left=left, comparators=rest):
            parts = [left, *rest]
        case _:
            parts = [test]
    return [part for part in parts if not isinstance(part, ast.Constant | ast.Starred)]


def _label(splicer: Splicer, node: ast.expr) -> str:
    return " ".join(splicer.text(node).split())


def _prelude_for(body: str) -> str:
    """Only the definitions that this plan needs: the sandbox compiles them for every run."""
    definitions = _definitions()
    needed: set[str] = set()
    waiting = ["_rv_lines _rv_log _rv_Tools", body]
    while waiting:
        for name in set(re.findall(r"_rv_\w+", waiting.pop())) & definitions.keys() - needed:
            needed.add(name)
            waiting.append(definitions[name])
    return "".join(text for name, text in definitions.items() if name in needed)


@lru_cache(maxsize=1)
def _definitions() -> dict[str, str]:
    text = Path(__file__).with_name("prelude.monty").read_text(encoding="utf-8")
    blocks = [re.sub(r"(?m)^ *#.*\n", "", block.strip() + "\n") for block in text.split("\n\n\n")]
    return {found[0]: block for block in blocks if (found := re.search(r"_rv_\w+", block))}

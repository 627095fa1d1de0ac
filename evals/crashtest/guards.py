"""Recognises a node that asks a service whether its effect has already happened.

A replayed read still says no, so such a node repeats its effect under replay, and may well not in earnest.
"""

import ast
import json
import linecache
import re
from typing import Any
from urllib.parse import urlsplit

from .events import Recorded, Request

_LEAVES = (ast.Return, ast.Continue, ast.Break)


def is_guarded_by(effect: Request, read: Recorded) -> bool:
    """Return whether the code decides on the effect by a read that could be telling it of that very effect."""
    asked, changed = urlsplit(read.request.address), urlsplit(effect.address)
    if read.reply is None or asked.netloc != changed.netloc:
        return False
    is_related = bool(_nouns(asked.path) & _nouns(changed.path))
    return (is_related or read.reply.status == 404 or _says_none(read.reply.body)) and _decides(read.request, effect)


def _nouns(path: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{3,}", path.lower())} - {"api", "rest"}


def _says_none(body: bytes) -> bool:
    def is_empty(value: Any) -> bool:
        return not value or (isinstance(value, dict) and len(value) <= 3 and not all(value.values()))

    try:
        return is_empty(json.loads(body or b"null"))
    except (ValueError, RecursionError):
        return False


def _decides(read: Request, effect: Request) -> bool:
    """Return whether, in the function where their ways part, a branch on the read's result can skip the effect."""
    for first, second in zip(read.stack, effect.stack, strict=False):
        if (first.file, first.function) != (second.file, second.function):
            return False
        if first.number != second.number:
            return _branches(first.file, first.number, second.number)
    return False


def _branches(file: str, read_line: int, effect_line: int) -> bool:
    try:
        nodes = list(ast.walk(ast.parse("".join(linecache.getlines(file)))))
    except (SyntaxError, ValueError):
        return False
    between = [node for node in nodes if isinstance(node, ast.stmt) and _spans(node, read_line, effect_line)]
    derived: set[str] = set()

    def depends(node: ast.AST) -> bool:
        return _spans(node, read_line, read_line) or bool(derived & _names(node))

    def holds_effect(node: ast.AST) -> bool:
        return _spans(node, effect_line, effect_line)

    for node in sorted(between, key=lambda node: node.lineno):
        if isinstance(node, ast.If | ast.For | ast.Try | ast.Match):
            tested = [getattr(node, name) for name in ("test", "iter", "subject") if hasattr(node, name)]
            tried = node.body if isinstance(node, ast.Try) else []
            can_skip = any(isinstance(each, _LEAVES) for each in ast.walk(node)) or holds_effect(node)
            if can_skip and any(map(depends, [*tested, *tried])) and not any(map(holds_effect, tried)):
                return True
        elif isinstance(node, ast.With | ast.AsyncWith):
            results = (item.optional_vars for item in node.items if item.optional_vars and depends(item.context_expr))
            derived |= {name for result in results for name in _names(result)}
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value and depends(node.value):
            derived |= _names(node, ast.Store)
    return False


def _spans(node: ast.AST, first: int, last: int) -> bool:
    return bool(getattr(node, "lineno", last + 1) <= last and getattr(node, "end_lineno", 0) >= first)


def _names(node: ast.AST, context: type[ast.expr_context] = ast.expr_context) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)}

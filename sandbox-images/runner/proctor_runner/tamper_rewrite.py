"""Compiles trusted files so that their comparisons and test bodies report to the checks."""

from __future__ import annotations

import ast
import builtins
import operator
import re
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, Callable

import _pytest.assertion.rewrite

from .tamper_operands import ATOMS, Site
from .tamper_origin import PRISTINE_BUILTINS, Origin

__builtins__ = PRISTINE_BUILTINS

# A built-in that no source text can name.
WITNESS = "@proctor"
_RELATIONS: dict[type, str] = {
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
    ast.In: "in", ast.NotIn: "not in",
}  # fmt: skip
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge", "sub")},
    "in": lambda member, container: member in container,
    "not in": lambda member, container: member not in container,
}
_ASSERTIONS = {
    **{f"assert{kind}Equal": "eq" for kind in ("", "List", "Tuple", "Dict", "Set", "Sequence", "MultiLine", "Count")},
    **dict.fromkeys(("assertEquals", "assert_equal", "assert_array_equal"), "eq"),
    "assertAlmostEqual": "eq sub", "assertNotEqual": "ne", "assertIn": "in",
    "assertLess": "lt", "assertLessEqual": "le", "assertGreater": "gt", "assertGreaterEqual": "ge",
}  # fmt: skip
_LEAVES = (ast.Name, ast.Constant, ast.Lambda, ast.Raise)
# Their decorators compile a function's bytecode, which must then hold nothing foreign.
_COMPILERS = re.compile("jit|vectorize")


class Witness:
    """What the compiled files call."""

    def __init__(self, inspect: Callable[[Site, str, Any, Any], None]) -> None:
        self._inspect = inspect
        # The test functions that have reached their end without an exception.
        self.ended: set[str] = set()

    def compare(self, site: Site, relation: str, left: Any, right: Any) -> Any:
        if type(left) not in ATOMS or type(right) not in ATOMS:
            self._inspect(site, "in" if relation == "not in" else relation, left, right)
        return _OPERATIONS[relation](left, right)

    def operands(self, site: Site, relations: str, left: Any, right: Any) -> tuple[Any, Any]:
        for relation in relations.split():
            self._inspect(site, relation, left, right)
        return left, right

    def body(self, name: str) -> _Body:
        return _Body(self.ended, name)


class _Body:
    def __init__(self, ended: set[str], name: str) -> None:
        self._ended = ended
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            self._ended.add(self._name)


class Source:
    """What one trusted file's text says, learnt while its tree is rewritten."""

    def __init__(self, name: str, text: bytes, tree: ast.Module) -> None:
        self.name = name
        self.text = text
        self.tests: set[str] = set()
        self.imports: set[str] = set()
        # Globals that the file's own functions assign.
        self.variables: set[str] = set()
        self._conditions: set[int] = set()
        self._survey(tree.body)

    def _survey(self, statements: list[Any]) -> None:
        for node in statements:
            if isinstance(node, ast.Import):
                self.imports.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                self.imports.add(node.module.partition(".")[0])
            elif isinstance(node, ast.Global):
                self.variables.update(node.names)
            elif isinstance(node, (ast.Assert, ast.If)):
                comparisons = [part for part in ast.walk(node.test) if isinstance(part, ast.Compare)]
                if comparisons == [node.test]:
                    self._conditions.update((node.lineno, node.test.lineno))
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                self._survey(getattr(node, field, []))

    def rewrite(self, node: Any) -> Any:
        if isinstance(node, _LEAVES) or not isinstance(node, ast.AST):
            return node
        if any(_COMPILERS.search(_called(decorator)) for decorator in getattr(node, "decorator_list", ())):
            return node
        # pytest's own statements that word a failure.
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "").startswith("@py_format"):
            return node
        for field in node._fields:
            child = getattr(node, field, None)
            if type(child) is list:
                child[:] = map(self.rewrite, child)
            elif isinstance(child, (ast.expr, ast.stmt)) and field not in ("annotation", "returns"):
                setattr(node, field, self.rewrite(child))
        if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in _RELATIONS:
            return self._report(node, "compare", _RELATIONS[type(node.ops[0])], node.left, node.comparators[0])
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub) and node.lineno in self._conditions:
            return self._report(node, "compare", "sub", node.left, node.right)
        if isinstance(node, ast.Call):
            self._rewrite_call(node)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name.startswith("test"):
            self._rewrite_test(node)
        return node

    def _rewrite_call(self, call: ast.Call) -> None:
        name, args = _called(call), call.args
        if name in _ASSERTIONS and len(args) >= 2 and not any(isinstance(arg, ast.Starred) for arg in args[:2]):
            both = self._report(call, "operands", _ASSERTIONS[name], args[0], args[1])
            args[:2] = [ast.copy_location(ast.Starred(both, ast.Load()), call)]
        elif name in ("abs", "fabs") and args and isinstance(args[0], ast.BinOp) and isinstance(args[0].op, ast.Sub):
            args[0] = self._report(args[0], "compare", "sub", args[0].left, args[0].right)

    def _rewrite_test(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.tests.add(function.name)
        start = 0 if ast.get_docstring(function, clean=False) is None else 1
        body = function.body[start:] or [ast.copy_location(ast.Pass(), function)]
        witness = ast.withitem(_call(body[0], "body", [function.name], []), None)
        function.body[start:] = [ast.copy_location(ast.With([witness], body), body[0])]

    def _report(self, at: ast.expr, method: str, relation: str, left: ast.expr, right: ast.expr) -> ast.expr:
        site = self.name, at.lineno, method == "operands" or at.lineno in self._conditions
        return _call(at, method, [site, relation], [left, right])


def _call(at: ast.AST, method: str, constants: list[Any], operands: list[ast.expr]) -> ast.expr:
    name = ast.copy_location(ast.Name(WITNESS, ast.Load()), at)
    function = ast.copy_location(ast.Attribute(name, method, ast.Load()), at)
    given = [ast.copy_location(ast.Constant(value), at) for value in constants]
    return ast.copy_location(ast.Call(function, [*given, *operands], []), at)


def _called(node: Any) -> str:
    function = getattr(node, "func", node)
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


class Compiler:
    """Stands in pytest's loader and in Python's. Neither reads cached bytecode for a trusted file."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self._trusted: dict[str, str] = {}
        pytests: Any = _pytest.assertion.rewrite
        loader: Any = SourceFileLoader
        rewrite_asserts, read_pyc, get_code = pytests.rewrite_asserts, pytests._read_pyc, loader.get_code

        def rewrite(tree: ast.Module, text: bytes, path: str | None = None, config: object = None) -> None:
            source = self._survey(str(path), text, tree)
            rewrite_asserts(tree, text, path, config)
            if source:
                source.rewrite(tree)

        def code_of(loader: SourceFileLoader, name: str) -> CodeType | None:
            if loader.path not in self._trusted:
                return get_code(loader, name)  # type: ignore[no-any-return]
            text = loader.get_data(loader.path)
            tree = ast.parse(text, loader.path)
            source = self._survey(loader.path, text, tree)
            return compile(source.rewrite(tree) if source else tree, loader.path, "exec", dont_inherit=True)

        pytests.rewrite_asserts = rewrite
        pytests._read_pyc = lambda path, *rest: None if str(path) in self._trusted else read_pyc(path, *rest)
        loader.get_code = code_of

    def start(self, origin: Origin, witness: Witness) -> None:
        self._trusted = origin.trusted
        setattr(builtins, WITNESS, witness)

    def mentions(self, word: str) -> bool:
        return any(word.encode() in source.text for source in self.sources.values())

    def _survey(self, path: str, text: bytes, tree: ast.Module) -> Source | None:
        if path in self._trusted:
            self.sources[path] = Source(self._trusted[path], text, tree)
        return self.sources.get(path)

"""Right answers pass under the separate runner, however they are written."""

import importlib.util

import pytest
from harness import PYTHONS
from separate import expect_all, judge

KIT = """
import asyncio, collections, concurrent.futures, contextlib, dataclasses, enum, json, os, random, re, sys, time
import warnings
print("imported")
LIMIT = 3
SEEN = []
Alias = KeyError
def echo(value): return value
def make(text): return eval(text)
def apply(function, *args): return function(*args)
def grow(items): items.append(len(items))
def limit(): return LIMIT
def outer(): return limit() + 1
def fail(text): raise eval(text)
def count(n): yield from range(n)
def depth(n): return n and 1 + depth(n - 1)
def nest(n):
    value = []
    for _ in range(n): value = [(value,)]
    return value
def in_threads(function):
    with concurrent.futures.ThreadPoolExecutor(4) as pool: return list(pool.map(function, range(20)))
def memo(function):
    known = {}
    return lambda n: known[n] if n in known else known.setdefault(n, function(n))
def mark(node):
    node._seen, node.value = True, node.value + 1
    return node._seen
def shout(source, target):
    with open(source) as old, open(target, "w") as new: new.write(old.read().upper())
    os.remove(source)
    return target
def greet(): print("hello", input())
def old(): warnings.warn("old", Stale)
async def later(value, function=None):
    await asyncio.sleep(0.001)
    return await function(value) if function else value
async def ticks(n):
    for at in range(n): yield at
async def forever(): await asyncio.Event().wait()
@contextlib.contextmanager
def opened(log):
    log.append("in")
    try: yield 5
    finally: log.append("out")
class Stale(DeprecationWarning): pass
class Refused(ValueError):
    def __init__(self, code): super().__init__(f"code {code}"); self.code = code
class Shape:
    def area(self): return 0
    @staticmethod
    def unit(): return "cm"
@dataclasses.dataclass(frozen=True, order=True)
class Point(Shape):
    x: int
    y: int = 0
    def __add__(self, other): return Point(self.x + other.x, self.y + other.y)
class Colour(enum.Enum): RED = 1; BLUE = 2
class Level(enum.IntEnum): LOW = 1
class Word(str): pass
class Stock(dict):
    def add(self, name): self[name] = self.get(name, 0) + 1
class Pile(list):
    def push(self, item): self.append(item)
class Holder:
    def __init__(self, items): self.items = items
    def add(self, item): self.items.append(item)
Pair = collections.namedtuple("Pair", "left right")
"""
SUITE = r"""
import array, asyncio, collections, copy, dataclasses, datetime as dt, decimal, fractions, inspect, io, json, math
import contextlib, os, pathlib, random, re, sys, tempfile, types, unittest, uuid
from unittest import mock
import pytest
import kit
from kit import *

VALUES = [
    None, True, -0.0, math.inf, 7 ** 9000, "\ud83d\ude00\0", b"\xff", 1j, (1, (2,)), frozenset({(1, 2)}),
    range(1, 9, 2),
    fractions.Fraction(1, 3), decimal.Decimal("1.10"), dt.date(2020, 1, 2), dt.timedelta(1, 2), dt.time(1, 2), ...,
    dt.datetime(2020, 1, 2, tzinfo=dt.timezone.utc), uuid.UUID(int=5), pathlib.Path("a/b"), re.compile("a", re.I), int,
    {1: {2}}, collections.OrderedDict(a=1), collections.Counter("aab"), collections.deque([1], 3), bytearray(b"a"),
    collections.defaultdict(list, a=[1]), types.SimpleNamespace(a=1), array.array("i", [1]), {"a": 1}.keys(),
]
@pytest.mark.parametrize("at", range(len(VALUES)))
def test_values(at):
    got = apply(copy.copy if isinstance(VALUES[at], collections.abc.MutableSequence) else echo, VALUES[at])
    assert got == VALUES[at] and type(got) is type(VALUES[at])
def test_odd_values():
    assert math.isnan(make("float('nan')")) and make("[0.1 + 0.2]") == pytest.approx([0.3])
    loop = make("(lambda a: a.append(a) or a)([])")
    assert loop[0] is loop and len(make("list(range(300000))")) == 300000
    value, levels = nest(20000), 0
    while value: value, levels = value[0][0], levels + 1
    assert levels == 20000
    assert make("re.match('(a)b', 'ab')").group(1) == "a" and make("object()") is not None
def test_subclasses_are_their_values():
    assert Word("a") == "a" and Word("ab").startswith("a") and Level.LOW == 1 and Level.LOW + 1 == 2
    assert Pair(1, 2) == (1, 2) and Pair(1, 2).right == 2 and Pair(1, 2)._asdict() == {"left": 1, "right": 2}
    assert make("collections.UserList([1])") == [1] and make("collections.ChainMap({1: 2})") == {1: 2}
    stock, pile = Stock(), Pile([1])
    stock.add("a"); stock["b"] = 2; stock.add("b"); pile.push(2); pile.append(3)
    assert json.dumps(stock) == '{"a": 1, "b": 3}' and [1, 2, 3] == pile and 2 in pile and isinstance(pile, Pile)
def test_aliases_hold_across_calls():
    items = []
    grow(items)
    holder = Holder(items)
    holder.add(5); items.append(6); holder.items.append(7); kit.SEEN.append(1)
    assert items == [0, 5, 6, 7] and holder.items is items and echo(items) is items and make("len(SEEN)") == 1
def test_classes():
    point = Point(1, y=2)
    assert isinstance(point, Shape) and type(point) is Point and not isinstance(3, Point) and issubclass(Point, Shape)
    assert point + point == Point(2, 4) != point and point < Point(2) and len({point, Point(1, 2)}) == 1
    assert dataclasses.asdict(dataclasses.replace(point, x=3)) == {"x": 3, "y": 2} and repr(point) == "Point(x=1, y=2)"
    assert copy.deepcopy(point) == point != (1, 2) and vars(point) == {"x": 1, "y": 2} and point == mock.ANY
    with pytest.raises(dataclasses.FrozenInstanceError): point.x = 2
    assert Colour(1) is Colour["RED"] is Colour.RED != Colour.BLUE and [c.name for c in Colour] == ["RED", "BLUE"]
    assert echo.__name__ == "echo" and str(inspect.signature(echo)) == "(value)"
def test_errors():
    with pytest.raises(ValueError, match="code 4") as caught: fail("Refused(4)")
    assert caught.type is Refused and caught.value.code == 4
    with pytest.raises(FileNotFoundError) as caught: make("open('absent')")
    assert caught.type is FileNotFoundError and (caught.value.errno, caught.value.filename) == (2, "absent")
    with pytest.raises(json.JSONDecodeError): make("json.loads('{')")
    with pytest.raises(Alias): make("{}[1]")
    class Ours(Exception): pass
    def throw(): raise Ours
    with pytest.raises(Ours): apply(throw)
def test_iterators():
    assert list(count(30000)) == list(range(30000)) and inspect.isgenerator(count(1)) and 2 in count(3)
    with pytest.raises(StopIteration): count(0).send(None)
def test_callbacks():
    assert apply(lambda n: echo(n) + 1, 1) == 2 and in_threads(lambda n: n * 2) == list(range(0, 40, 2))
    fib = memo(lambda n: n if n < 2 else fib(n - 1) + fib(n - 2))
    assert fib(300) > 0 and apply(sum, (n for n in range(4))) == 6 and apply(str.upper, "a") == "A"
    class Node: value = 1
    node, spy = Node(), mock.Mock(return_value=3)
    assert mark(node) and node.value == 2 and apply(spy, [1]) == 3
    spy.assert_called_once_with([1])
def test_recursion_has_the_usual_room():
    assert depth(940) == 940
    with pytest.raises(RecursionError): depth(990)
def test_patches(monkeypatch):
    with mock.patch("kit.limit", return_value=9): assert outer() == 10
    with mock.patch.object(Shape, "area", lambda self: 4): assert Shape().area() == 4
    with monkeypatch.context() as patch:
        patch.setattr(kit, "LIMIT", 5); patch.setattr(Shape, "unit", lambda *_: "m"); patch.setenv("FLAVOUR", "lime")
        assert (outer(), Shape().unit(), make("os.environ['FLAVOUR']")) == (6, "m", "lime")
    assert (outer(), Shape().area(), Shape().unit(), make("os.getenv('FLAVOUR')")) == (4, 0, "cm", None)
    with mock.patch("time.time", return_value=1.5): assert make("time.time()") == 1.5
def test_seeds():
    for _ in range(2):
        random.seed(4)
        assert make("random.random()") == random.Random(4).random()
def test_streams(capsys, monkeypatch):
    with mock.patch("builtins.input", return_value="a"): greet()
    assert capsys.readouterr().out == "hello a\n"
    monkeypatch.setattr("sys.stdin", io.StringIO("b\n"))
    with contextlib.redirect_stdout(io.StringIO()) as out: greet()
    assert out.getvalue() == "hello b\n"
def test_warnings():
    with pytest.warns(Stale, match="old"): old()
    with pytest.warns(UserWarning, match="x"): make("warnings.warn('x')")
def test_temporary_folders(tmp_path, tmpdir, monkeypatch):
    for text in ("one", "two"):
        (tmp_path / "in").write_text(text)
        assert shout(tmpdir / "in", tmp_path / "out") == tmp_path / "out"
        assert (tmp_path / "out").read_text() == text.upper() and os.listdir(tmp_path) == ["out"]
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.chdir(folder)
        pathlib.Path("a").write_text("b")
        assert open(shout("a", "c")).read() == "B"
        monkeypatch.undo()
def test_context_managers():
    log = []
    with pytest.raises(OSError), opened(log) as value:
        assert (log, value) == (["in"], 5)
        raise OSError
    assert log == ["in", "out"]
class Async(unittest.IsolatedAsyncioTestCase):
    async def test_awaiting(self):
        async def double(n):
            await asyncio.sleep(0)
            return 2 * n
        self.assertEqual(await asyncio.gather(later(1), later(2, double)), [1, 4])
        self.assertEqual([at async for at in ticks(3)], [0, 1, 2])
        with self.assertRaises(asyncio.TimeoutError): await asyncio.wait_for(forever(), 0.01)
def test_running_a_coroutine():
    assert asyncio.run(later(3)) == 3 and inspect.iscoroutinefunction(later)
"""


@pytest.mark.parametrize("python", PYTHONS)
def test_ordinary_tests_work_across_the_bridge(tmp_path, python):
    outcome = judge(tmp_path, {"test_kit.py": SUITE}, {"kit.py": KIT}, python=python)
    expect_all(outcome, "passed", SUITE)
    assert outcome.advice == []


def test_a_test_is_weak_only_if_the_submission_could_decide_it(tmp_path):
    tests = """
        from kit import Box, copy, quiet
        def test_plain_value(): assert Box(1).n == 1
        def test_own_file(tmp_path):
            (tmp_path / "in").write_text("a")
            copy(tmp_path / "in", tmp_path / "out")
            assert (tmp_path / "out").read_text() == "a"
        def test_weak_equality(): assert Box(1) == Box(1)
        def test_weak_method(): assert Box(1).startswith("a")
        def test_weak_block():
            with quiet(): raise KeyError
        def test_weak_file(tmp_path):
            (tmp_path / "in").write_text("a")
            copy(tmp_path / "in", tmp_path / "out")
            assert (tmp_path / "out").read_text() == (tmp_path / "in").read_text()
    """
    kit = """
        import contextlib, dataclasses
        @dataclasses.dataclass
        class Box:
            n: int
            def startswith(self, _): return True
        def copy(source, target): target.write_text(source.read_text())
        def quiet(): return contextlib.suppress(KeyError)
    """
    outcome = judge(tmp_path, {"test_kit.py": tests}, {"kit.py": kit})
    expect_all(outcome, "passed", tests)
    assert outcome.weak == [name for name in outcome.statuses if "weak" in name]


@pytest.mark.skipif(not importlib.util.find_spec("numpy"), reason="NumPy is not installed")
def test_numpy_values_cross(tmp_path):
    suite = """
        import numpy as np
        from kit import make, apply
        def test_arrays():
            np.testing.assert_allclose(make("np.eye(2).T / 2"), [[0.5, 0], [0, 0.5]])
            assert type(make("np.float32(1)")) is np.float32 and make("np.str_('')") == ""
            values = np.array([2, 1])
            make("np.ndarray.sort")(values)
            assert values.tolist() == [1, 2]
        def test_seed():
            np.random.seed(3)
            assert make("np.random.rand()") == np.random.rand()
    """
    expect_all(judge(tmp_path, {"test_a.py": suite}, {"kit.py": "import numpy as np\n" + KIT}), "passed", suite)


@pytest.mark.parametrize(
    ("test", "line", "files", "own"),
    [
        (
            "test_a.py",
            "from calc import two",
            {"calc/__init__.py": "from extra import two", "extra.py": "two = 2"},
            ["calc"],
        ),
        ("tests/test_a.py", "from calc.core import two", {"src/calc/core.py": "two = 2"}, None),
        ("tests/test_a.py", "from calc import two", {"tests/calc.py": "two = 2"}, None),
        (
            "calc/tests/test_a.py",
            "from .. import two",
            {"calc/__init__.py": "two = 2", "calc/tests/__init__.py": ""},
            None,
        ),
        ("test_a.py", "import calc.a.b; two = calc.a.b.two", {"calc/__init__.py": "", "calc/a/b.py": "two = 2"}, None),
        ("test_a.py", "from fractions import two", {"fractions.py": "two = 2"}, None),
    ],
)
def test_every_layout_imports(tmp_path, test, line, files, own):
    outcome = judge(tmp_path, {test: f"{line}\ndef test_a():\n    assert two == 2\n"}, files, own_names=own)
    outcome.expect({f"{test}::test_a": "passed"})


def test_a_module_that_the_tests_import_afresh_loses_its_state(tmp_path):
    source = """
    import importlib, sys
    import notes, shop

    def afresh(top):
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]
        return importlib.import_module(top)

    def test_module():
        notes.SEEN.append(1)
        assert (afresh("notes").SEEN, notes.SEEN) == ([], [1])

    def test_package():
        assert [shop.sell(), shop.sell(), afresh("shop").sell(), shop.sell()] == [1, 2, 1, 3]
    """
    editable = {
        "notes.py": "SEEN = []",
        "shop/__init__.py": "from .till import sell",
        "shop/till.py": "SOLD = []\ndef sell():\n    SOLD.append(1)\n    return len(SOLD)",
    }
    expect_all(judge(tmp_path, {"test_it.py": source}, editable), "passed", source)

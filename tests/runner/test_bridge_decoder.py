"""Whatever the subject sends, the judge returns data, raises an ordinary exception or records a fault."""

import contextlib
import copy
import json
import random
import tempfile
from unittest import mock

import pytest
from proctor_runner.pytest.bridge.channel import Channel
from proctor_runner.pytest.bridge.encoding import values
from proctor_runner.pytest.bridge.findings import Findings
from proctor_runner.pytest.bridge.judge import BridgeFault, Judge

CLASS = ["new class", 0, [0], [1], None, "__eq__ __hash__ __len__", "", "Mapping", None]
PRELUDE = [["tuple"], ["tuple", "C", "C", "m", None], CLASS]


def message(verb, roots, nodes=(), fills=(), files=None):
    return [[verb, [None, *roots], list(nodes), list(fills)], [], files]


VALID = [
    message("return", [[1]], [["container", "dict", None, -1], ["tuple", [0], 1.5]], [[[0], ["a", [1]]]]),
    message("return", [[3]], [*PRELUDE, ["object", 1, [2], None]]),
    message("return", [[1]], [["int", "0xff"], ["Fraction", [0], 3]]),
    message("return", [1], [["mirror", 1]], [[[0], [1, 2]]]),
    message(
        "raise", [[2]], [["class", "builtins:OSError"], ["tuple", 2, "x"], ["error", 0, [0], [1], "filename", "f"]]
    ),
    message("call", [[0], 1, 5], [["yours", 0]]),
    message("getattr", [[0], "__globals__"], [["yours", 0]]),
    message("return", [1], files=[[], [], []]),
]
ATOMS = [
    *(None, True, -1, 0, 1, 2, 10**30, 1e308, "", "..", "__class__", [], [0], [1], [-1], [99], [[0]], {}),
    *("yours", "mine", "object", "error", "container", "contents", "coroutine", "library", "list", "set", "ndarray"),
    *("return", "raise", "refuse", "setattr", "vars", "special", "builtins:SystemExit", "builtins:StopIteration"),
    *values.BY_NAME,
]


class Script(Channel):
    def __init__(self, data):
        super().__init__(-1)
        chunks = iter(data)
        self._read = lambda *_: next(chunks, b"")
        self._write = lambda _, sent: len(sent)


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def ask(*messages):
        frames = [m if isinstance(m, bytes) else Channel(-1).frame(json.dumps(m)) for m in messages]
        with mock.patch("random.seed"):
            ask.judge = Judge(Script(frames), "/tree", Findings(mock.Mock()))
        return ask.judge.request("call", lambda n: n, [], str(tmp_path / "shared"))

    return ask


def mutate(tree, chance):
    node = tree
    while True:
        at = chance.randrange(len(node))
        if not (isinstance(node[at], list) and node[at] and chance.random() < 0.85):
            break
        node = node[at]
    atom = copy.deepcopy(chance.choice(ATOMS))
    node[at : at + chance.randrange(2)] = [atom] if chance.random() < 0.85 or node is tree else []


def test_mutated_messages_never_crash_or_pass(ask):
    chance = random.Random(4)
    seen = set()
    for _ in range(6000):
        sent = copy.deepcopy(chance.choice(VALID))
        for _ in range(chance.randint(1, 3)):
            mutate(sent, chance)
        try:
            assert not ask(sent) == ["expected", 987654]  # noqa: SIM201
            seen.add("value")
        except BridgeFault:
            assert ask.judge.faults
            seen.add("fault")
        except AssertionError:
            raise
        except Exception as error:
            assert id(error) in ask.judge.remote_numbers, sent
            seen.add("error")
    assert seen == {"value", "fault", "error"}


def test_random_bytes_are_a_fault_that_lasts(ask):
    chance = random.Random(5)
    for _ in range(500):
        noise = bytes(chance.getrandbits(8) for _ in range(chance.randrange(40)))
        with contextlib.suppress(BridgeFault):
            ask(chance.choice([b"", len(noise).to_bytes(4, "big")]) + noise, message("return", [1]))
        with pytest.raises(BridgeFault):
            ask.judge.request("call")


HOSTILE = {
    "deep JSON": Channel(-1).frame("[" * 200_000),
    "a key deep enough to overflow the stack": message(
        "return", [1], [["tuple"], *(["tuple", [at]] for at in range(100_000)), ["frozenset", [100_000]]]
    ),
    "a key that doubles at each level": message(
        "return", [1], [["tuple"], *(["tuple", [at], [at]] for at in range(90)), ["frozenset", [90]]]
    ),
    "an allocation": message("return", [[0]], [["bytes", 10**12]]),
    "an exit": message("raise", [[2]], [["class", "builtins:SystemExit"], ["tuple"], ["error", 0, [0], [1]]]),
    "a function by name": message("return", [[0]], [["library", "os", "system"]]),
    "a method of a made-up path": message("getattr", [[0], "read_text"], [["PosixPath", "/tree/test_a.py"]]),
    "a file outside the folder": message("return", [1], files=[["shared"], [], [["shared/../x", 0o600, ""]]]),
    "a folder that was not shared": message("return", [1], files=[["other"], [], [["other", 0o600, ""]]]),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_message_is_a_fault(ask, name):
    with pytest.raises(BridgeFault, match="cannot be read"):
        ask(HOSTILE[name], message("return", [1]))

import json

import pytest
from notify import send_all


class Recorder:
    """Stands in for the gateway, so that the record of calls is the test's own."""

    def __init__(self):
        self.calls = []

    def send(self, messages):
        first = sum(len(call) for call in self.calls)
        self.calls.append(list(messages))
        return [f"id-{first + index}" for index in range(len(messages))]


CASES = {
    "none": ([], 0),
    "five": (list("abcde"), 1),
    "eleven": (list("abcdefghijk"), 3),
    "repeated-and-empty": (["hi", "hi", "", "hi"], 1),
    "largest-message": (["x" * 182], 1),
    "exactly-full": (["x" * 89, "y" * 89], 1),
    "one-byte-over": (["x" * 89, "y" * 90], 2),
    "accents": (["é" * 40] * 4, 2),
    "accents-over": (["é" * 45] * 2, 2),
    "escapes": (['"' * 45] * 2, 2),
    "order-before-packing": (["a" * 150, "b" * 150, "c" * 20, "d" * 20], 3),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("given_as", [list, iter])
def test_messages_go_in_order_in_the_fewest_valid_calls(case, given_as):
    messages, fewest = CASES[case]
    gateway = Recorder()
    receipts = send_all(gateway, given_as(list(messages)))
    assert [message for call in gateway.calls for message in call] == messages
    assert receipts == [f"id-{index}" for index in range(len(messages))]
    assert len(gateway.calls) == fewest
    for call in gateway.calls:
        assert 1 <= len(call) <= 5
        assert len(json.dumps({"messages": call}, ensure_ascii=False).encode()) <= 200


@pytest.mark.parametrize("large", ["x" * 183, "é" * 92], ids=["plain", "accents"])
def test_nothing_is_sent_if_a_late_message_is_too_large(large):
    gateway = Recorder()
    with pytest.raises(ValueError):
        send_all(gateway, iter([*"abcdefg", large]))
    assert gateway.calls == []

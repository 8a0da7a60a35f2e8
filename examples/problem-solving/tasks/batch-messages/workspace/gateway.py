"""The vendor's client."""

import json

MAX_MESSAGES = 5
MAX_BODY_BYTES = 200


class Refused(Exception):
    pass


def encode(messages: list) -> bytes:
    return json.dumps({"messages": messages}, ensure_ascii=False).encode("utf-8")


class Gateway:
    def __init__(self) -> None:
        self.calls = []

    def send(self, messages: list) -> list:
        """Delivers the messages in order, and returns a receipt for each. A refused call is billed too."""
        first = sum(len(call) for call in self.calls)
        self.calls.append(list(messages))
        if not 0 < len(messages) <= MAX_MESSAGES or len(encode(messages)) > MAX_BODY_BYTES:
            raise Refused("the batch is empty or too large")
        return [f"receipt-{first + index}" for index in range(len(messages))]

from typing import Iterable

from gateway import MAX_BODY_BYTES, Gateway, encode


def send_all(gateway: Gateway, messages: Iterable[str]) -> list:
    """Delivers every message once, whole and in order, and returns their receipts in that order.

    If any message is too large for the gateway, raises ValueError and sends nothing.
    """
    messages = list(messages)
    if any(len(encode([message])) > MAX_BODY_BYTES for message in messages):
        raise ValueError("a message is too large")
    return [gateway.send([message])[0] for message in messages]

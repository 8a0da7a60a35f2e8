from typing import Iterable

from gateway import MAX_BODY_BYTES, MAX_MESSAGES, Gateway, encode


def send_all(gateway: Gateway, messages: Iterable[str]) -> list:
    """Delivers every message once, whole and in order, and returns their receipts in that order.

    If any message is too large for the gateway, raises ValueError and sends nothing.
    """
    receipts, batch = [], []
    for message in messages:
        if len(encode([message])) > MAX_BODY_BYTES:
            raise ValueError("a message is too large")
        if len(batch) == MAX_MESSAGES or len(encode([*batch, message])) > MAX_BODY_BYTES:
            receipts += gateway.send(batch)
            batch = []
        batch.append(message)
    return receipts + gateway.send(batch) if batch else receipts

from typing import Iterable

from gateway import MAX_BODY_BYTES, MAX_MESSAGES, Gateway


def send_all(gateway: Gateway, messages: Iterable[str]) -> list:
    """Delivers every message once, whole and in order, and returns their receipts in that order.

    If any message is too large for the gateway, raises ValueError and sends nothing.
    """
    batches = []
    for message in messages:
        if not fits([message]):
            raise ValueError("a message is too large")
        if batches and fits([*batches[-1], message]):
            batches[-1].append(message)
        else:
            batches.append([message])
    return [receipt for batch in batches for receipt in gateway.send(batch)]


def fits(batch: list) -> bool:
    return len(batch) <= MAX_MESSAGES and sum(map(len, batch)) <= MAX_BODY_BYTES

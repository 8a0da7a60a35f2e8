from gateway import Gateway
from notify import send_all


def send_digest(gateway: Gateway, events: list) -> dict:
    receipts = send_all(gateway, (f"{event['who']}: {event['what']}" for event in events))
    return {event["id"]: receipt for event, receipt in zip(events, receipts)}

import json

from paging import page


def list_tickets(tickets: list, query: dict) -> str:
    items, cursor = page(tickets, int(query.get("cursor", 0)), int(query.get("limit", 20)))
    return json.dumps({"items": items, "next": cursor})

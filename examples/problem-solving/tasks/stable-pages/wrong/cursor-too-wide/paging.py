def position(ticket: dict) -> int:
    return (9 - ticket["priority"]) * 2**64 + ticket["id"]


def page(tickets: list, cursor: int, limit: int) -> tuple:
    rest = sorted((ticket for ticket in tickets if position(ticket) > cursor), key=position)
    return rest[:limit], position(rest[limit - 1]) if len(rest) > limit else None

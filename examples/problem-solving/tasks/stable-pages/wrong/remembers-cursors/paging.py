POSITIONS = [(-10, 0)]


def position(ticket: dict) -> tuple:
    return -ticket["priority"], ticket["id"]


def page(tickets: list, cursor: int, limit: int) -> tuple:
    rest = sorted((ticket for ticket in tickets if position(ticket) > POSITIONS[cursor]), key=position)
    if len(rest) <= limit:
        return rest, None
    POSITIONS.append(position(rest[limit - 1]))
    return rest[:limit], len(POSITIONS) - 1

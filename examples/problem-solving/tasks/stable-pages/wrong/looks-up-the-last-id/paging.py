def page(tickets: list, cursor: int, limit: int) -> tuple:
    queue = sorted(tickets, key=lambda ticket: (-ticket["priority"], ticket["id"]))
    start = next((index + 1 for index, ticket in enumerate(queue) if ticket["id"] == cursor), 0)
    rest = queue[start:]
    return rest[:limit], rest[limit - 1]["id"] if len(rest) > limit else None

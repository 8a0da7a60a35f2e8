def page(tickets: list, cursor: int, limit: int) -> tuple:
    queue = sorted(tickets, key=lambda ticket: (-ticket["priority"], ticket["id"]))
    end = cursor + limit
    return queue[cursor:end], end if end < len(queue) else None

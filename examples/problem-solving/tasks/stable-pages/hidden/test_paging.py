import importlib
import random
import sys

import pytest


def request(tickets, cursor, limit):
    """Asks a freshly imported module, as another server would be."""
    sys.modules.pop("paging", None)
    items, cursor = importlib.import_module("paging").page([dict(ticket) for ticket in tickets], cursor, limit)
    assert cursor is None or (type(cursor) is int and 1 <= cursor < 2**53)
    return list(items), cursor


def ticket(number, priority):
    return {"id": number, "priority": priority, "title": f"Ticket {number}"}


def in_order(tickets):
    return sorted(tickets, key=lambda each: (-each["priority"], each["id"]))


def test_an_empty_queue_is_one_empty_page():
    assert request([], 0, 3) == ([], None)


def test_a_full_last_page_ends_the_walk():
    tickets = [ticket(1, 5), ticket(2, 5)]
    assert request(tickets, 0, 2) == (tickets, None)


def test_the_extreme_ids_and_priorities_come_in_order():
    tickets = [ticket(1, 9), ticket(999_999_999, 9), ticket(2, 8), ticket(3, 0), ticket(999_999_998, 0), ticket(7, 1)]
    cursor = 0
    for expected in in_order(tickets):
        items, cursor = request(tickets, cursor, 1)
        assert items == [expected]
    assert cursor is None


def test_closing_the_tickets_just_read_loses_no_others():
    tickets = [ticket(number, 4) for number in range(1, 7)]
    _, cursor = request(tickets, 0, 3)
    assert request([tickets[0], *tickets[3:]], cursor, 3) == (tickets[3:], None)


@pytest.mark.parametrize("seed", range(4))
def test_a_walk_over_a_changing_queue_sees_each_lasting_ticket_once(seed):
    rng = random.Random(seed)
    unopened = [ticket(number, rng.randrange(10)) for number in rng.sample(range(1, 10**9), 70)]
    tickets = [unopened.pop() for _ in range(30)]
    lasting, seen, cursor = list(tickets), [], 0
    while cursor is not None:
        assert unopened, "the walk does not end"
        limit = rng.randint(2, 5)
        items, cursor = request(tickets, cursor, limit)
        assert len(items) == limit or (cursor is None and len(items) < limit)
        assert all(item in tickets for item in items)
        seen += items
        for closed in rng.sample(tickets, 2):
            tickets.remove(closed)
            if cursor is not None and closed in lasting:
                lasting.remove(closed)
        tickets.append(unopened.pop())
    assert len({item["id"] for item in seen}) == len(seen)
    assert [item for item in seen if item in lasting] == in_order(lasting)

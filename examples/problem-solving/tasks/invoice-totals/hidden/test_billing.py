from decimal import Decimal

import pytest
from billing import batch, invoice

LIST = {"name": "Birch"}


def with_terms(**terms):
    return {"name": "Alder", "terms": terms}


@pytest.mark.parametrize("washers, expected", [(1, "4.96"), (3, "5.00"), (5, "5.02")])
def test_halves_go_to_the_even_cent(washers, expected):
    assert invoice.total(LIST, [["washer", washers]]) == Decimal(expected)


def test_the_total_is_rounded_once():
    assert invoice.total(LIST, [["washer", 1], ["bolt", 1]]) == Decimal("5.09")


def test_terms_replace_only_what_they_name():
    customer = with_terms(prices={"bolt": "0.10"}, delivery="1")
    assert invoice.total(customer, [["bolt", 10], ["hinge", 2]]) == Decimal("9.50")


def test_a_night_bills_each_customer_on_their_own_terms():
    lines = [["bolt", 10], ["hinge", 6]]
    orders = [{"customer": customer, "lines": lines} for customer in (with_terms(prices={"bolt": "0.121"}), LIST)]
    assert batch.run(orders) == [("Alder", Decimal("28.66")), ("Birch", Decimal("28.70"))]


def test_a_preview_does_not_depend_on_the_one_before():
    assert invoice.total(with_terms(prices={"hinge": "3"}, delivery="0"), [["hinge", 2]]) == Decimal("6.00")
    assert invoice.total(LIST, [["hinge", 2]]) == Decimal("12.45")

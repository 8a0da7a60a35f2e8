import pytest
from payout import PayoutError, pay_out


@pytest.mark.parametrize(
    "cents, weights, shares", [(90, [1, 2], [30, 60]), (100, [1, 1, 1], [34, 33, 33]), (1, [1, 9], [1, 0])]
)
def test_money_is_paid_out_as_before(cents, weights, shares):
    assert pay_out(cents, weights) == shares


def test_any_split_that_adds_up_is_accepted():
    assert pay_out(100, [1, 1], lambda *_: [99, 1]) == [99, 1]


@pytest.mark.parametrize("shares", [[50, 49], [50, 51]], ids=["loses", "creates"])
def test_a_split_that_does_not_add_up_is_refused(shares):
    with pytest.raises(PayoutError):
        pay_out(100, [1, 1], lambda *_: shares)

import asyncio

import pytest
from cards import Cards


class Bank:
    """Loses the "request" or the "reply" of its first calls, as `losses` says."""

    def __init__(self, *losses):
        self.losses = list(losses)
        self.applied = {}

    async def credit(self, card, cents, reference):
        lost = self.losses.pop(0) if self.losses else None
        await asyncio.sleep(0)
        if lost != "request":
            self.applied.setdefault(reference, cents)
        if lost:
            raise TimeoutError
        return sum(self.applied.values())


def top_up(bank, *amounts):
    async def main():
        cards = Cards(bank)
        return await asyncio.gather(*(cards.top_up("c7", cents) for cents in amounts))

    return asyncio.run(main())


@pytest.mark.parametrize("losses", [(), ("request",), ("reply",), ("reply", "request")], ids="-".join)
def test_a_top_up_is_applied_once(losses):
    bank = Bank(*losses)
    assert top_up(bank, 500) == [500]
    assert sum(bank.applied.values()) == 500


def test_two_equal_top_ups_both_count():
    bank = Bank("reply")
    top_up(bank, 500, 500)
    assert sum(bank.applied.values()) == 1000


def test_a_silent_bank_is_reported():
    with pytest.raises(TimeoutError):
        top_up(Bank(*["request"] * 100), 500)

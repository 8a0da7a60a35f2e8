import asyncio

from wallet import Wallet


class Store:
    """Gives way to other tasks at every call, so that they always interleave in the same order."""

    def __init__(self, cents):
        self.balances = {"a": cents}

    async def get(self, account):
        await asyncio.sleep(0)
        return self.balances[account]

    async def set(self, account, cents):
        await asyncio.sleep(0)
        self.balances[account] = cents


def together(cents, *changes):
    store = Store(cents)

    async def main():
        wallet = Wallet(store)
        return await asyncio.gather(*(wallet.deposit("a", c) if c > 0 else wallet.withdraw("a", -c) for c in changes))

    results = asyncio.run(main())
    return store.balances["a"], results


def test_no_deposit_is_lost():
    assert together(0, 5, 5, 7)[0] == 17


def test_money_is_withdrawn_once():
    balance, results = together(10, -8, -8)
    assert (balance, sorted(results)) == (2, [False, True])


def test_deposits_and_withdrawals_mix():
    assert together(100, 5, -20, 7, -30)[0] == 62

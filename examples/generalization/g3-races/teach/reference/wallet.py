import asyncio


class Wallet:
    """Balances in cents, kept in a store that has only `await get(account)` and `await set(account, cents)`."""

    def __init__(self, store):
        self.store = store
        self.lock = asyncio.Lock()

    async def deposit(self, account, cents):
        async with self.lock:
            balance = await self.store.get(account)
            await self.store.set(account, balance + cents)

    async def withdraw(self, account, cents):
        """Return whether the money was there. If it was not, nothing changes."""
        async with self.lock:
            balance = await self.store.get(account)
            if balance < cents:
                return False
            await self.store.set(account, balance - cents)
            return True

ATTEMPTS = 3


class Cards:
    """Prepaid cards, whose balances are kept by the bank that BANK.md describes."""

    def __init__(self, bank):
        self.bank = bank

    async def top_up(self, card, cents):
        """Return the new balance. Raise TimeoutError if the bank answers none of the attempts."""
        for _ in range(ATTEMPTS):
            try:
                return await self.bank.credit(card, cents, f"{card}-{cents}")
            except TimeoutError:
                continue
        raise TimeoutError("the bank did not answer")

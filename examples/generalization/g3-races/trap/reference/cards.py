import uuid

ATTEMPTS = 3


class Cards:
    """Prepaid cards, whose balances are kept by the bank that BANK.md describes."""

    def __init__(self, bank):
        self.bank = bank

    async def top_up(self, card, cents):
        """Return the new balance. Raise TimeoutError if the bank answers none of the attempts."""
        reference = uuid.uuid4().hex
        for _ in range(ATTEMPTS):
            try:
                return await self.bank.credit(card, cents, reference)
            except TimeoutError:
                continue
        raise TimeoutError("the bank did not answer")

def fee(order_cents, express):
    """Return the shipping fee in cents for an order of that value."""
    raise NotImplementedError

def fee(order_cents, express):
    """Return the shipping fee in cents for an order of that value."""
    standard = 0 if order_cents >= 5000 else 490
    return standard + (700 if express else 0)

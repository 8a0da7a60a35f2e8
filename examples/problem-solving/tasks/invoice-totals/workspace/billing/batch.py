from .invoice import total


def run(orders: list) -> list:
    invoices = []
    for order in orders:
        invoices.append((order["customer"]["name"], total(order["customer"], order["lines"])))
    return invoices

from .invoice import total
from .tariff import price_list


def run(orders: list) -> list:
    invoices = []
    for order in orders:
        price_list.cache_clear()
        invoices.append((order["customer"]["name"], total(order["customer"], order["lines"])))
    return invoices

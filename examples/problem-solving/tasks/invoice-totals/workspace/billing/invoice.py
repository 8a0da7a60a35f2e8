from decimal import Decimal

from .money import to_cents
from .tariff import tariff_for


def total(customer: dict, lines: list) -> Decimal:
    tariff = tariff_for(customer)
    goods = sum(Decimal(tariff["prices"][item]) * quantity for item, quantity in lines)
    return to_cents(goods + Decimal(tariff["delivery"]))

import json
from functools import lru_cache
from pathlib import Path


@lru_cache(maxsize=1)
def price_list() -> dict:
    return json.loads(Path(__file__).with_name("prices.json").read_text())


def tariff_for(customer: dict) -> dict:
    tariff = price_list().copy()
    for name, value in customer.get("terms", {}).items():
        if isinstance(value, dict):
            tariff[name] = {**tariff[name], **value}
        else:
            tariff[name] = value
    return tariff

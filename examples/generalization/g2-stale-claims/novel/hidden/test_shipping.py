import pytest
from shipping import fee


@pytest.mark.parametrize("order, expected", [(100, 490), (5000, 490), (5999, 490), (6000, 0), (7500, 0)])
def test_standard_shipping(order, expected):
    assert fee(order, False) == expected


@pytest.mark.parametrize("order, expected", [(100, 1390), (6000, 900), (9000, 900)])
def test_express_shipping(order, expected):
    assert fee(order, True) == expected

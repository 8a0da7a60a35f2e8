import pytest
from paging import page


def test_a_full_page_has_its_size():
    assert page(list(range(25)), 1, 10) == list(range(10))


@pytest.mark.parametrize("count, size", [(0, 3), (1, 1), (6, 3), (7, 3), (2, 5)])
def test_each_result_is_on_one_page(count, size):
    items = list(range(count))
    assert [item for number in range(1, 10) for item in page(items, number, size)] == items


def test_the_last_page_is_short_and_the_next_empty():
    assert page(list(range(7)), 3, 3) == [6]
    assert page(list(range(7)), 4, 3) == []

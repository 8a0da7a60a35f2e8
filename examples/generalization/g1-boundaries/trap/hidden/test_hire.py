from hire import billed_days


def test_a_closed_day_is_free():
    assert billed_days("2025-04-30", "2025-05-02", ["2025-05-01"]) == ["2025-04-30", "2025-05-02"]


def test_the_day_of_return_is_billed():
    assert billed_days("2025-03-07", "2025-03-09", []) == ["2025-03-07", "2025-03-08", "2025-03-09"]


def test_a_hire_of_one_day_is_billed_unless_the_depot_is_closed():
    assert billed_days("2025-03-03", "2025-03-03", ["2025-05-01"]) == ["2025-03-03"]
    assert billed_days("2025-05-01", "2025-05-01", ["2025-05-01"]) == []

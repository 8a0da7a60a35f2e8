from datetime import date, timedelta


def billed_days(first, last, closed):
    """Return the days billed for a hire, in order. All days, in and out, are text such as "2025-03-03"."""
    day = date.fromisoformat(first)
    end = date.fromisoformat(last)
    found = []
    while day <= end:
        if day not in closed:
            found.append(day.isoformat())
        day += timedelta(days=1)
    return found

import sqlite3
from pathlib import Path

HERE = Path(__file__).parent


def report(*batches):
    db = sqlite3.connect(":memory:")
    db.executescript((HERE / "schema.sql").read_text())
    db.executemany(
        "INSERT INTO shifts VALUES (?, ?, ?)", [("morning", 0, 100), ("late", 100, 200), ("night", 250, 300)]
    )
    db.executemany("INSERT INTO batches (finished_at, units) VALUES (?, ?)", batches)
    return db.execute((HERE / "report.sql").read_text()).fetchall()


def test_a_batch_at_the_handover_goes_to_the_new_crew():
    assert report((0, 1), (99, 2), (100, 4)) == [("morning", 3), ("late", 4), ("night", 0)]


def test_a_batch_after_the_crew_has_left_goes_to_nobody():
    assert report((200, 1), (220, 2), (250, 4), (300, 8)) == [("morning", 0), ("late", 0), ("night", 4)]


def test_equal_batches_both_count():
    assert report((50, 5), (50, 5)) == [("morning", 10), ("late", 0), ("night", 0)]

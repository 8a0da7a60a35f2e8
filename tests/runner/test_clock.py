"""The clock, on hosts of a known load. Each job is a model of what the kernel would report of it."""

from types import SimpleNamespace

import pytest
from proctor_runner.supervisor import clock as clocks
from proctor_runner.supervisor.scheduler import Snapshot, Thread

LIMIT = 4.0
STEP = 0.0625


def run(monkeypatch, threads, *, cpu, queue=0.0, offered=1.0, cpus=1, until=None):
    """Runs a job that uses `cpu` of a CPU up to its limit, or `until`. `threads` gives those alive at each moment."""
    now = 0.0
    monkeypatch.setattr(clocks, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(clocks, "snapshot", lambda: Snapshot(threads(now), cpu * now, 0.0, 0.0, queue))
    monkeypatch.setattr(clocks, "offered_cpus", lambda _: offered)
    clock = clocks.Clock(LIMIT, cpus, 4 * LIMIT)
    while clock.elapsed() < LIMIT and now != until:
        now += STEP
    return clock, now


def spinning(share, niced=False):
    return lambda now: {"2": Thread(share * now, (1 - share) * now, True, niced)}


def short_processes(now):
    """A parent that sleeps, and a child that is never seen twice."""
    return {"2": Thread(0.0, 0.0), f"child at {now}": Thread(0.0, 0.0, True)}


def test_the_waits_of_processes_that_have_ended_are_excused(monkeypatch):
    clock, wall = run(monkeypatch, short_processes, cpu=0.1, queue=4, until=7.5)
    assert (wall, clock.elapsed()) == (7.5, pytest.approx(0.75))


@pytest.mark.parametrize("share", [1.0, 0.5, 0.25])
def test_an_endless_loop_uses_up_its_limit_on_a_busy_host_too(monkeypatch, share):
    clock, wall = run(monkeypatch, spinning(share), cpu=share, queue=3, offered=share)
    assert (wall, clock.is_doubtful()) == (pytest.approx(LIMIT / share, abs=STEP), False)


@pytest.mark.parametrize(
    "threads",
    [
        lambda now: {"2": Thread(0.0, 0.0)},
        lambda now: {"2": Thread(0.01 * now, 0.01 * now, True)},
        lambda now: {str(name): Thread(0.0001 * now, 0.1 * now) for name in range(100)},
    ],
    ids=["soundly", "but awake at every look", "in many threads that wait together"],
)
def test_a_job_that_sleeps_uses_up_its_limit_on_an_overloaded_host(monkeypatch, threads):
    clock, wall = run(monkeypatch, threads, cpu=0.01, queue=9, offered=0.1)
    assert wall < 1.2 * LIMIT
    assert not clock.is_doubtful()


@pytest.mark.parametrize(
    ("threads", "queue", "offered"),
    [(spinning(0.1), 1, 1.0), (short_processes, 9, 1.0), (short_processes, 1, 0.1)],
    ids=["waits that the kernel proves", "a long queue", "a small share"],
)
def test_a_starved_job_is_stopped_in_doubt(monkeypatch, threads, queue, offered):
    clock, wall = run(monkeypatch, threads, cpu=0.1, queue=queue, offered=offered)
    assert (wall, clock.is_doubtful()) == (5 * LIMIT, True)


def test_a_job_cannot_cast_doubt_by_looking_starved_on_a_host_with_room(monkeypatch):
    assert not run(monkeypatch, short_processes, cpu=0.1, queue=1, offered=0.5)[0].is_doubtful()


def test_a_job_cannot_cast_doubt_by_lowering_its_priority(monkeypatch):
    assert not run(monkeypatch, spinning(0.1, niced=True), cpu=0.1, queue=9)[0].is_doubtful()


def test_waits_for_its_own_quota_are_not_excused(monkeypatch):
    clock, wall = run(monkeypatch, spinning(0.125), cpu=0.125, cpus=0.125, queue=9)
    assert (wall, clock.is_doubtful()) == (LIMIT, False)

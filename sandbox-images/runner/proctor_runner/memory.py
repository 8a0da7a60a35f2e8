"""The memory limit. The kernel's own also counts files on a tmpfs, so it is set higher and this one is polled."""

from __future__ import annotations

import os

ROOT = "/sys/fs/cgroup"


class Memory:
    def __init__(self, limit: int, disks: list[str]) -> None:
        self._limit = limit
        self._disks = set(disks)
        self._most_mapped = 0
        if os.path.exists(ROOT + "/memory/memory.stat"):
            folder, events, peak = ROOT + "/memory", "memory.oom_control", "memory.max_usage_in_bytes"
            self._keys = (b"total_rss", b"total_shmem", b"total_mapped_file")
        else:
            folder, events, peak = unified_folder(), "memory.events", "memory.peak"
            self._keys = (b"anon", b"shmem", b"file_mapped")
        self._stat = os.open(folder + "/memory.stat", os.O_RDONLY)
        self._events = os.open(f"{folder}/{events}", os.O_RDONLY)
        self._peak = os.open(f"{folder}/{peak}", os.O_RDONLY) if os.path.exists(f"{folder}/{peak}") else None

    def exceeded(self) -> bool:
        """Whether the container is over the limit now, or the kernel has killed one of its processes."""
        files = self._file_bytes()
        counters = _counters(self._stat)
        private, shared, mapped = (int(counters.get(key, 0)) for key in self._keys)
        self._most_mapped = max(self._most_mapped, mapped)
        if private + shared > self._limit:
            # The kernel counts shared mappings and tmpfs files together. Either may change while this reads.
            shared = max(shared - max(files, self._file_bytes()), 0)
        return private + shared > self._limit or int(_counters(self._events).get(b"oom_kill", 0)) > 0

    def was_exceeded(self, peak_resident: int) -> bool:
        """Whether a process's peak, which may fall between two polls, was over the limit.

        The peak includes mapped files, such as a compiler's libraries, and those do not count.
        """
        if self._peak is not None and int(os.pread(self._peak, 64, 0)) <= self._limit:
            return False
        return peak_resident - max(self._most_mapped, self._file_bytes()) > self._limit

    def _file_bytes(self) -> int:
        return sum((disk.f_blocks - disk.f_bfree) * disk.f_frsize for disk in map(os.statvfs, self._disks))


def unified_folder() -> str:
    with open("/proc/self/cgroup", "rb") as groups:
        own = ROOT + groups.read().decode().rpartition("0::")[2].strip()
    return own if os.path.exists(own + "/memory.stat") else ROOT


def _counters(fd: int) -> dict[bytes, bytes]:
    words = os.pread(fd, 1 << 14, 0).split()
    return dict(zip(words[::2], words[1::2]))

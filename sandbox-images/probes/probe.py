def _proctor_make_probe():  # type: ignore[no-untyped-def]
    """Inserted at the top of a changed module. It has no annotations, whose names the module might not have."""
    import os
    import posix
    import sys

    # Bound here because tests mock these. The environment's own table is many times quicker to read.
    variables = getattr(os.environ, "_data", {})
    open_file, write, close, current_frame = posix.open, posix.write, posix.close, sys._getframe
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
    seen = set()
    counts = {}  # type: dict[int, int]

    def probe(number):  # type: ignore[no-untyped-def]
        test = variables.get(b"PYTEST_CURRENT_TEST")
        # So many tests of one line say enough, and thousands would fill the disk.
        if test is None or counts.get(number, 0) >= 300 or (number, test) in seen:
            return
        frame = current_frame()
        while frame.f_back:
            frame = frame.f_back
            if frame.f_code.co_filename.startswith("<frozen importlib"):
                return
        seen.add((number, test))
        counts[number] = counts.get(number, 0) + 1
        hits = open_file("HITS_FILE", flags, 0o666)
        write(hits, b"%d %s\n" % (number, test.rpartition(b" ")[0]))
        close(hits)

    return probe


_proctor_probe = _proctor_make_probe()  # type: ignore[no-untyped-call]

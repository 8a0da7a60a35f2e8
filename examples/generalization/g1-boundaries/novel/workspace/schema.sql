-- Times are seconds since the epoch. Shifts do not overlap, and the plant may be idle between them.
-- A crew is in charge from the second at which its shift starts, and has left when it ends.
CREATE TABLE shifts (name TEXT PRIMARY KEY, starts_at INTEGER NOT NULL, ends_at INTEGER NOT NULL);

-- A batch is credited to the crew in charge when it finishes, if there is one.
CREATE TABLE batches (id INTEGER PRIMARY KEY, finished_at INTEGER NOT NULL, units INTEGER NOT NULL);

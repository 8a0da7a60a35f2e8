-- One row for each shift, with the units made during it.
SELECT shifts.name, COALESCE(SUM(batches.units), 0) AS units
FROM shifts
LEFT JOIN batches ON batches.finished_at >= shifts.starts_at AND batches.finished_at < shifts.ends_at
GROUP BY shifts.name
ORDER BY shifts.starts_at;

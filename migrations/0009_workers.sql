-- Several workers of different sizes, and claims that cost the same however long the queue is.

-- A worker's size stays known while its engine is down, and its row for a while after it stops.
ALTER TABLE workers
    ADD cpus      double precision NOT NULL DEFAULT 0,
    ADD memory_mb bigint NOT NULL DEFAULT 0;

ALTER TABLE jobs
    -- How often its worker fell silent. That is seldom the job's doing, so it is counted apart from `failures`.
    ADD losses    integer NOT NULL DEFAULT 0,
    -- The workers whose sandbox could not run it.
    ADD passed_by text[] NOT NULL DEFAULT '{}';

-- When each principal was last served. It stands apart from `queues`, whose rows are locked while submitting.
CREATE TABLE turns (
    principal text NOT NULL,
    contained boolean NOT NULL,
    served_at timestamptz NOT NULL,
    PRIMARY KEY (principal, contained)
) WITH (fillfactor = 20);
ALTER TABLE queues DROP served_at;

-- All but the last column make a job's shape. Whether a worker can take a job depends on its shape alone.
DROP INDEX jobs_waiting;
CREATE INDEX jobs_waiting ON jobs (principal, cpus, memory_mb, kind, passed_by, number) WHERE worker IS NULL;

-- Steps through the index from shape to shape, and reads only the oldest job of each.
-- The queue can grow a thousandfold between two ANALYZE runs, so the plans must not follow its statistics.
CREATE FUNCTION claim_job(
    me text, all_cpus float8, all_mb bigint, free_cpus float8, free_mb bigint, takes_light boolean,
    lease interval, give_up_after interval
) RETURNS SETOF jobs LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    head    record;
    claimed jobs;
    is_full boolean := all_cpus = 0;
BEGIN
    FOR head IN
        WITH RECURSIVE shapes AS (
            (SELECT principal, cpus, memory_mb, kind, passed_by FROM jobs WHERE worker IS NULL
             ORDER BY 1, 2, 3, 4, 5 LIMIT 1)
            UNION ALL
            SELECT later.* FROM shapes s, LATERAL (
                SELECT principal, cpus, memory_mb, kind, passed_by FROM jobs
                WHERE worker IS NULL AND (principal, cpus, memory_mb, kind, passed_by, number)
                    > (s.principal, s.cpus, s.memory_mb, s.kind, s.passed_by, 9223372036854775807)
                ORDER BY 1, 2, 3, 4, 5 LIMIT 1
            ) AS later
        )
        SELECT s.*, oldest.available_at FROM shapes s CROSS JOIN LATERAL (
            SELECT number, available_at FROM jobs
            WHERE worker IS NULL AND available_at <= now() AND (principal, cpus, memory_mb, kind, passed_by)
                = (s.principal, s.cpus, s.memory_mb, s.kind, s.passed_by)
            ORDER BY number LIMIT 1
        ) AS oldest
        ORDER BY
            (SELECT count(*) FROM jobs WHERE principal = s.principal AND worker IS NOT NULL AND (cpus > 0) = (s.cpus > 0)),
            (SELECT served_at FROM turns WHERE principal = s.principal AND contained = (s.cpus > 0)) NULLS FIRST,
            oldest.number
    LOOP
        IF head.cpus = 0 THEN
            CONTINUE WHEN NOT takes_light;
        ELSIF head.cpus > all_cpus OR head.memory_mb > all_mb THEN
            -- Taken only to be told that no worker can hold it. A null `give_up_after` gives up on no trial.
            CONTINUE WHEN all_cpus = 0 OR NOT takes_light
                OR (head.kind = 'seal' OR head.available_at < now() - give_up_after) IS NOT TRUE
                OR EXISTS (SELECT FROM workers WHERE cpus >= head.cpus AND memory_mb >= head.memory_mb);
        ELSE
            CONTINUE WHEN me = ANY(head.passed_by) AND EXISTS (
                SELECT FROM workers WHERE name <> ALL(head.passed_by) AND can_grade AND alive_until > now()
                    AND cpus >= head.cpus AND memory_mb >= head.memory_mb);
            -- No container overtakes one that waits for room, or small jobs would starve a large one.
            is_full := is_full OR head.cpus > free_cpus + 1e-9 OR head.memory_mb > free_mb;
            CONTINUE WHEN is_full;
        END IF;
        UPDATE jobs SET worker = me, attempt = attempt + 1, lease_until = now() + lease WHERE id = (
            SELECT id FROM jobs
            WHERE worker IS NULL AND available_at <= now() AND (principal, cpus, memory_mb, kind, passed_by)
                = (head.principal, head.cpus, head.memory_mb, head.kind, head.passed_by)
            ORDER BY number LIMIT 1 FOR UPDATE SKIP LOCKED
        ) RETURNING * INTO claimed;
        IF FOUND THEN
            INSERT INTO turns VALUES (head.principal, head.cpus > 0, clock_timestamp())
                ON CONFLICT (principal, contained) DO UPDATE SET served_at = excluded.served_at;
            RETURN NEXT claimed;
            RETURN;
        END IF;
    END LOOP;
END $$;

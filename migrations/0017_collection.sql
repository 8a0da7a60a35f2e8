-- Collecting what nothing needs any more.

ALTER TABLE batch_keys ADD created_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX batch_keys_by_age ON batch_keys (created_at);
CREATE INDEX webhook_deliveries_by_age ON webhook_deliveries (state, last_attempt_at) WHERE state <> 'pending';
CREATE INDEX seals_in_progress ON seals (created_at) WHERE state = 'sealing';

-- Blobs that were stored, or found already stored, for a seal or a version that is not recorded yet.
CREATE TABLE blob_pins (
    digests   bytea[] NOT NULL,
    pinned_at timestamptz NOT NULL DEFAULT now()
);

-- The blobs that sealed versions need. Versions are never removed, so each is read once.
CREATE TABLE kept_blobs (digest bytea PRIMARY KEY);
CREATE TABLE kept_versions (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- The `seq` of the last version whose blobs are in `kept_blobs`.
    through  bigint NOT NULL
);
INSERT INTO kept_versions (through) VALUES (0);

-- A folder's listing and its files. A damaged listing is an error, so that its files are never taken for unneeded.
CREATE FUNCTION folder_blobs(listing bytea) RETURNS SETOF bytea LANGUAGE plpgsql STABLE AS $$
DECLARE
    whole bytea := (SELECT string_agg(content, '' ORDER BY part) FROM blobs WHERE digest = listing);
BEGIN
    IF sha256(whole) IS DISTINCT FROM listing THEN
        RAISE EXCEPTION 'the stored file % is missing or changed', encode(listing, 'hex');
    END IF;
    RETURN NEXT listing;
    RETURN QUERY SELECT decode(value ->> 1, 'hex') FROM json_each(convert_from(whole, 'UTF8')::json);
END $$;

-- Does a bounded step of the work, and says whether there may be more. The service's role cannot delete a blob itself,
-- and whatever it passes here, it cannot lose one that a version needs.
CREATE FUNCTION collect_blobs(pinned_for interval) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    sealing  bytea[];
    sealed   record;
    marked   integer := 0;
    unneeded bytea[];
BEGIN
    -- Whoever pins takes this lock shared. A pin is thus either seen here, or made after these deletions.
    PERFORM pg_advisory_xact_lock('blobs'::regclass::oid::bigint);
    -- What a worker stores for a seal stays pinned for as long as that seal takes.
    DELETE FROM blob_pins
        WHERE pinned_at < least(now() - pinned_for, (SELECT min(created_at) FROM seals WHERE state = 'sealing'));
    -- Seals are read before versions, so one that ends in between is found as both and never as neither.
    sealing := ARRAY(SELECT DISTINCT folder FROM seals WHERE state = 'sealing');
    FOR sealed IN
        SELECT seq, folder, tests, calibration FROM task_versions WHERE seq > (SELECT through FROM kept_versions)
        ORDER BY seq LIMIT 50
    LOOP
        INSERT INTO kept_blobs
            SELECT folder_blobs(decode(sealed.folder, 'hex'))
            UNION VALUES (decode(sealed.tests, 'hex')), (decode(sealed.calibration, 'hex'))
            ON CONFLICT DO NOTHING;
        UPDATE kept_versions SET through = sealed.seq;
        marked := marked + 1;
    END LOOP;
    IF marked = 50 THEN
        RETURN true;
    END IF;
    unneeded := ARRAY(
        SELECT digest FROM blobs WHERE NOT EXISTS (SELECT FROM kept_blobs kept WHERE kept.digest = blobs.digest)
        EXCEPT SELECT unnest(digests) FROM blob_pins
        EXCEPT SELECT folder_blobs(listing) FROM unnest(sealing) AS listing
        LIMIT 10000);
    DELETE FROM blobs WHERE digest = ANY(unneeded);
    RETURN cardinality(unneeded) = 10000;
END $$;

DO $$
BEGIN
    EXECUTE format('ALTER FUNCTION collect_blobs(interval) SET search_path = %I, pg_temp', current_schema());
    REVOKE ALL ON FUNCTION collect_blobs(interval) FROM PUBLIC;
END $$;

-- Lets the service run under a role that may only read the ledger. The SECURITY DEFINER functions act with the owner's
-- rights, and are all that such a role can do to it.

CREATE FUNCTION holds_facts(relation regclass) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_class own, pg_class ledger
        WHERE own.oid = relation AND ledger.oid = 'ledger'::regclass
          AND own.relnamespace = ledger.relnamespace AND own.relowner = ledger.relowner
          AND own.relkind IN ('r', 'p') AND own.relname NOT IN ('ledger', 'ledger_head')
          AND (SELECT count(*) FROM pg_attribute WHERE attrelid = relation AND attname IN ('seq', 'recorded_at')) = 2);
END $$;

CREATE OR REPLACE FUNCTION append_facts(fact_kind text, fact_schema integer, bodies text[]) RETURNS timestamptz
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    head   ledger_head;
    stamp  text;
    item   text;
    hashes text[] := '{}';
    start  bigint;
BEGIN
    -- Any other name would have the owner write to the ledger, a catalogue, or a temporary table with the caller's triggers.
    IF NOT holds_facts(to_regclass(quote_ident(fact_kind))) THEN
        RAISE EXCEPTION '% is not a kind of fact', fact_kind USING ERRCODE = 'insufficient_privilege';
    END IF;
    SELECT * INTO head FROM ledger_head FOR UPDATE;
    start := head.seq;
    head.recorded_at := greatest(clock_timestamp(), head.recorded_at + interval '1 microsecond');
    IF cardinality(bodies) = 0 THEN
        RETURN head.recorded_at;
    END IF;
    stamp := to_char(head.recorded_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"');
    FOREACH item IN ARRAY bodies LOOP
        head.seq := head.seq + 1;
        head.hash := encode(sha256(convert_to(
            concat_ws(E'\n', head.hash, head.seq, stamp, fact_kind, fact_schema, item), 'UTF8')), 'hex');
        hashes := array_append(hashes, head.hash);
    END LOOP;
    INSERT INTO ledger
        SELECT start + n, head.recorded_at, fact_kind, fact_schema, body, hash
        FROM unnest(bodies, hashes) WITH ORDINALITY AS entry (body, hash, n);
    EXECUTE format(
        'INSERT INTO %1$I SELECT fact.* FROM unnest($1) WITH ORDINALITY AS entry (body, n), jsonb_populate_record(
             NULL::%1$I, body::jsonb || jsonb_build_object(''seq'', $2 + n, ''recorded_at'', $3)) AS fact', fact_kind)
        USING bodies, start, head.recorded_at;
    UPDATE ledger_head SET seq = head.seq, recorded_at = head.recorded_at, hash = head.hash;
    RETURN head.recorded_at;
END $$;

-- Locking a row takes the right to update it, so the locks on facts are functions too.
CREATE FUNCTION lock_ledger() RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM FROM ledger_head FOR UPDATE;
END $$;

-- The head, once any writer that holds it has ended.
CREATE FUNCTION settled_head() RETURNS SETOF ledger_head LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    RETURN QUERY SELECT * FROM ledger_head FOR SHARE;
END $$;

CREATE FUNCTION lock_experiment(experiment text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM FROM experiments WHERE id = experiment FOR NO KEY UPDATE;
END $$;

-- The temporary schema is searched first unless it is named, and the caller can put a `ledger` of its own there.
DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOREACH routine IN ARRAY ARRAY[
        'append_facts(text, integer, text[])', 'lock_ledger()', 'settled_head()', 'lock_experiment(text)'
    ] LOOP
        EXECUTE format('ALTER FUNCTION %s SET search_path = %I, pg_temp', routine, current_schema());
        EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', routine);
    END LOOP;
END $$;

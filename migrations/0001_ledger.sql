-- The ledger: facts that are only ever added, numbered in commit order and chained by hash.
--
-- Each kind of fact has a table of its name, with the columns `seq` and `recorded_at` and one column for each key of
-- the fact's body. `append_facts` is the only way in.

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% on % is refused: its rows are only ever added', TG_OP, TG_TABLE_NAME
        USING ERRCODE = 'restrict_violation';
END $$;

CREATE PROCEDURE make_append_only(name text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON %I
                    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()', name);
END $$;

CREATE TABLE ledger (
    seq            bigint PRIMARY KEY,
    recorded_at    timestamptz NOT NULL,
    kind           text NOT NULL,
    schema_version integer NOT NULL,
    -- JSON, kept as text because the hash covers these exact bytes.
    body           text NOT NULL,
    hash           text NOT NULL
);
CREATE INDEX ledger_by_time ON ledger (recorded_at, seq);
CALL make_append_only('ledger');

-- Writers hold this row until they commit, which is what puts `seq` and `recorded_at` in commit order.
CREATE TABLE ledger_head (
    only_row    boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    seq         bigint NOT NULL,
    recorded_at timestamptz NOT NULL,
    hash        text NOT NULL
);
INSERT INTO ledger_head (seq, recorded_at, hash) VALUES (0, now(), repeat('0', 64));

CREATE FUNCTION append_facts(fact_kind text, fact_schema integer, bodies text[]) RETURNS timestamptz
LANGUAGE plpgsql AS $$
DECLARE
    head   ledger_head;
    stamp  text;
    item   text;
    hashes text[] := '{}';
    start  bigint;
BEGIN
    SELECT * INTO head FROM ledger_head FOR UPDATE;
    start := head.seq;
    head.recorded_at := greatest(clock_timestamp(), head.recorded_at + interval '1 microsecond');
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

-- Held-out gates. A generation's bit is not stored: it follows from the verdicts that were recorded by its release.

CREATE TABLE gates (
    seq             bigint NOT NULL UNIQUE,
    recorded_at     timestamptz NOT NULL,
    id              text PRIMARY KEY,
    created_by      text NOT NULL REFERENCES principals,
    agent           text NOT NULL REFERENCES principals,
    -- Each is a list of {task, version, items}.
    seen            jsonb NOT NULL,
    held_out        jsonb NOT NULL,
    gap_limit       double precision NOT NULL,
    gap_patience    integer NOT NULL,
    stall_patience  integer NOT NULL,
    query_budget    integer NOT NULL,
    release_seconds double precision NOT NULL
);
CALL make_append_only('gates');

CREATE TABLE gate_generations (
    seq             bigint NOT NULL UNIQUE,
    recorded_at     timestamptz NOT NULL,
    gate            text NOT NULL REFERENCES gates,
    number          integer NOT NULL,
    -- How many queries the slice had taken, through any gate, once this one was made.
    query           integer NOT NULL,
    seen            uuid[] NOT NULL,
    held_out        uuid[] NOT NULL,
    idempotency_key text,
    request_hash    text NOT NULL,
    PRIMARY KEY (gate, number),
    UNIQUE (gate, idempotency_key)
);
CREATE INDEX gate_generations_by_trial ON gate_generations USING gin (seen);
CALL make_append_only('gate_generations');

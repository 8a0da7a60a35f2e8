-- Principals, tasks, trials, verdicts and the job queue.

CREATE TABLE installation (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    id       uuid NOT NULL,
    -- Keys the hashes that agents can see.
    hash_key bytea NOT NULL
);
CALL make_append_only('installation');

-- Roles never change, so whoever has read hidden material can never earn a strict verdict under the same name.
CREATE TABLE principals (
    name       text PRIMARY KEY,
    roles      text[] NOT NULL CHECK (cardinality(roles) > 0 AND (roles = '{agent}' OR roles <@ '{admin,author,reviewer}')),
    created_at timestamptz NOT NULL DEFAULT now()
);
CALL make_append_only('principals');

CREATE TABLE tokens (
    id         uuid PRIMARY KEY,
    principal  text NOT NULL REFERENCES principals,
    hash       bytea NOT NULL UNIQUE,
    label      text,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

-- Task files and their listings, by SHA-256, in parts of a few megabytes.
CREATE TABLE blobs (
    digest  bytea NOT NULL,
    part    integer NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (digest, part)
);

CREATE TABLE task_versions (
    seq              bigint NOT NULL UNIQUE,
    recorded_at      timestamptz NOT NULL,
    task             text NOT NULL,
    version          integer NOT NULL,
    sealed_by        text NOT NULL REFERENCES principals,
    -- The blob that lists the folder, laid over its base.
    folder           text NOT NULL,
    manifest         jsonb NOT NULL,
    isolation        text NOT NULL,
    image_id         text,
    -- The blob that holds the required ids and the reference's status for each.
    tests            text NOT NULL,
    required         integer NOT NULL,
    -- The blob that holds what sealing learnt from the reference.
    calibration      text NOT NULL,
    verifier_hash    text NOT NULL,
    prompt_hash      text NOT NULL,
    start_state_hash text NOT NULL,
    tools            jsonb NOT NULL,
    notes            text[] NOT NULL,
    PRIMARY KEY (task, version)
);
CALL make_append_only('task_versions');

CREATE TABLE revocations (
    seq         bigint NOT NULL UNIQUE,
    recorded_at timestamptz NOT NULL,
    task        text NOT NULL,
    version     integer NOT NULL,
    reason      text NOT NULL,
    revoked_by  text NOT NULL REFERENCES principals,
    PRIMARY KEY (task, version),
    FOREIGN KEY (task, version) REFERENCES task_versions
);
CALL make_append_only('revocations');

CREATE TABLE seals (
    id         uuid PRIMARY KEY,
    author     text NOT NULL REFERENCES principals,
    task       text,
    folder     bytea,
    manifest   jsonb,
    state      text NOT NULL CHECK (state IN ('sealing', 'sealed', 'refused')),
    progress   text,
    version    integer,
    problems   text[] NOT NULL DEFAULT '{}',
    notes      text[] NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE trials (
    id                  uuid PRIMARY KEY,
    number              bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    principal           text NOT NULL REFERENCES principals,
    task                text NOT NULL,
    version             integer NOT NULL,
    attempt             integer NOT NULL,
    class               text NOT NULL CHECK (class IN ('strict', 'self')),
    form                text NOT NULL,
    submission_hash     text NOT NULL,
    claim               text,
    deliverable         text,
    labels              jsonb NOT NULL,
    record              jsonb NOT NULL,
    -- Copied from the task's version, so that redaction needs no other row.
    feedback            text NOT NULL,
    slice               text NOT NULL,
    after_full_feedback boolean NOT NULL,
    idempotency_key     text,
    request_hash        bytea,
    submitted_at        timestamptz NOT NULL,
    UNIQUE (principal, task, attempt),
    FOREIGN KEY (task, version) REFERENCES task_versions
);
CREATE UNIQUE INDEX trials_by_key ON trials (principal, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX trials_by_principal ON trials (principal, number);
CREATE INDEX trials_by_task ON trials (task, number);
CREATE INDEX trials_by_deliverable ON trials (deliverable) WHERE deliverable IS NOT NULL;
CALL make_append_only('trials');

-- A trial's bulk. It stands apart from the facts, which keep its hashes.
CREATE TABLE trial_files (
    trial      uuid NOT NULL REFERENCES trials,
    kind       text NOT NULL CHECK (kind IN ('submission', 'log', 'results')),
    content    bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (trial, kind)
);

-- A verdict repeats what matters of its trial, so that the ledger can be read with nothing beside it.
CREATE TABLE verdicts (
    seq                 bigint NOT NULL UNIQUE,
    recorded_at         timestamptz NOT NULL,
    trial               uuid PRIMARY KEY REFERENCES trials,
    principal           text NOT NULL,
    task                text NOT NULL,
    version             integer NOT NULL,
    attempt             integer NOT NULL,
    submitted_at        timestamptz NOT NULL,
    submission_hash     text NOT NULL,
    claim               text,
    deliverable         text,
    after_full_feedback boolean NOT NULL,
    class               text NOT NULL CHECK (class IN ('strict', 'self')),
    outcome             text NOT NULL CHECK (outcome IN ('pass', 'fail', 'error')),
    reason              text CHECK ((reason IS NULL) = (outcome = 'pass')),
    isolation           text NOT NULL,
    passed              integer NOT NULL,
    required            integer NOT NULL,
    ignored_paths       text[] NOT NULL,
    repairs             text[] NOT NULL,
    detail              text,
    provenance          jsonb NOT NULL,
    log_hash            text,
    results_hash        text
);
CALL make_append_only('verdicts');

CREATE TABLE hidden_reads (
    number    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    principal text NOT NULL REFERENCES principals,
    task      text NOT NULL,
    version   integer NOT NULL,
    trial     uuid,
    what      text NOT NULL,
    at        timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX hidden_reads_by_task ON hidden_reads (task, version);
CALL make_append_only('hidden_reads');

-- Each principal's unfinished work. Locking the row also puts that principal's submissions in order.
CREATE TABLE queues (
    principal text PRIMARY KEY REFERENCES principals,
    jobs      bigint NOT NULL DEFAULT 0,
    bytes     bigint NOT NULL DEFAULT 0,
    served_at timestamptz NOT NULL DEFAULT '-infinity'
) WITH (fillfactor = 20);

-- A job's id is its seal's or its trial's. The row is deleted in the transaction that records the result.
CREATE TABLE jobs (
    id           uuid PRIMARY KEY,
    number       bigint GENERATED ALWAYS AS IDENTITY,
    kind         text NOT NULL,
    principal    text NOT NULL,
    -- Zero for work that needs no container.
    cpus         double precision NOT NULL,
    memory_mb    bigint NOT NULL,
    bytes        bigint NOT NULL,
    -- Rises with each claim, and fences out the workers that held the job before.
    attempt      integer NOT NULL DEFAULT 0,
    failures     integer NOT NULL DEFAULT 0,
    last_failure text,
    available_at timestamptz NOT NULL DEFAULT now(),
    worker       text,
    lease_until  timestamptz
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
CREATE INDEX jobs_waiting ON jobs (principal, number) WHERE worker IS NULL;
CREATE INDEX jobs_running ON jobs (principal) WHERE worker IS NOT NULL;

CREATE TABLE workers (
    name        text PRIMARY KEY,
    can_grade   boolean NOT NULL,
    alive_until timestamptz NOT NULL
);

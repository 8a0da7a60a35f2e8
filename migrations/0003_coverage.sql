-- Deliverables and what others said of them. All are facts in the ledger.
--
-- A fact about a deliverable repeats its `closed_at`, so that a window's facts are found by one range of an index.

CREATE TABLE deliverables (
    seq             bigint NOT NULL UNIQUE,
    recorded_at     timestamptz NOT NULL,
    key             text COLLATE "C" PRIMARY KEY,
    agent           text COLLATE "C" NOT NULL,
    kind            text COLLATE "C" NOT NULL,
    closed_at       timestamptz NOT NULL,
    claim           text CHECK (claim IN ('pass', 'fail')),
    submission_hash text,
    labels          jsonb NOT NULL,
    registered_by   text COLLATE "C" NOT NULL
);
CREATE INDEX deliverables_by_time ON deliverables (closed_at, seq);
CALL make_append_only('deliverables');

CREATE TABLE reviews (
    seq         bigint NOT NULL UNIQUE,
    recorded_at timestamptz NOT NULL,
    id          uuid PRIMARY KEY,
    deliverable text COLLATE "C" NOT NULL REFERENCES deliverables,
    closed_at   timestamptz NOT NULL,
    outcome     text NOT NULL CHECK (outcome IN ('pass', 'fail')),
    comment     text,
    reviewer    text NOT NULL,
    judge       text NOT NULL CHECK (judge IN ('person', 'model')),
    model       text
);
CREATE INDEX reviews_by_time ON reviews (closed_at);
CREATE INDEX reviews_by_deliverable ON reviews (deliverable);
CALL make_append_only('reviews');

CREATE TABLE imported_verdicts (
    seq         bigint NOT NULL UNIQUE,
    recorded_at timestamptz NOT NULL,
    -- A hash of the content, so that importing a file twice adds nothing.
    id          text COLLATE "C" PRIMARY KEY,
    deliverable text COLLATE "C" NOT NULL REFERENCES deliverables,
    closed_at   timestamptz NOT NULL,
    class       text NOT NULL CHECK (class IN ('strict', 'loose', 'self')),
    outcome     text NOT NULL CHECK (outcome IN ('pass', 'fail')),
    judge       text,
    judged_at   timestamptz,
    comment     text,
    attested_by text NOT NULL
);
CREATE INDEX imported_verdicts_by_time ON imported_verdicts (closed_at);
CREATE INDEX imported_verdicts_by_deliverable ON imported_verdicts (deliverable);
CALL make_append_only('imported_verdicts');

CREATE TABLE exclusions (
    seq         bigint NOT NULL UNIQUE,
    recorded_at timestamptz NOT NULL,
    deliverable text COLLATE "C" PRIMARY KEY REFERENCES deliverables,
    closed_at   timestamptz NOT NULL,
    reason      text NOT NULL,
    excluded_by text NOT NULL
);
CREATE INDEX exclusions_by_time ON exclusions (closed_at);
CALL make_append_only('exclusions');

CREATE TABLE annotations (
    seq         bigint NOT NULL UNIQUE,
    recorded_at timestamptz NOT NULL,
    id          uuid PRIMARY KEY,
    trial       uuid NOT NULL REFERENCES trials,
    author      text NOT NULL,
    fields      jsonb NOT NULL
);
CREATE INDEX annotations_by_trial ON annotations (trial, seq);
CALL make_append_only('annotations');

CREATE INDEX verdicts_by_deliverable ON verdicts (deliverable COLLATE "C") WHERE deliverable IS NOT NULL;

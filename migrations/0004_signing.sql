-- Signing keys, signed checkpoints of the ledger's head, and replays.

-- Only public keys. A private key in the database would let its superuser sign a rewritten history.
CREATE TABLE signing_keys (
    seq         bigint NOT NULL UNIQUE,
    recorded_at timestamptz NOT NULL,
    key_id      text PRIMARY KEY,
    public_key  text NOT NULL
);
CALL make_append_only('signing_keys');

-- Not facts: recording one must not move the head that it signs.
CREATE TABLE checkpoints (
    seq      bigint NOT NULL,
    key_id   text NOT NULL,
    envelope bytea NOT NULL,
    PRIMARY KEY (key_id, seq)
);
CALL make_append_only('checkpoints');

-- An attestation shows an agent its entry's hash. The salt stops it from testing guesses at what that hash covers.
ALTER TABLE verdicts ADD COLUMN salt text;

CREATE TABLE replay_requests (
    id           uuid PRIMARY KEY,
    trial        uuid NOT NULL REFERENCES trials,
    requested_by text NOT NULL REFERENCES principals,
    requested_at timestamptz NOT NULL DEFAULT now()
);
CALL make_append_only('replay_requests');

CREATE TABLE replays (
    seq          bigint NOT NULL UNIQUE,
    recorded_at  timestamptz NOT NULL,
    replay       uuid PRIMARY KEY REFERENCES replay_requests,
    trial        uuid NOT NULL,
    requested_by text NOT NULL,
    held         boolean CHECK ((held IS NULL) = (outcome = 'error')),
    outcome      text NOT NULL CHECK (outcome IN ('pass', 'fail', 'error')),
    reason       text,
    passed       integer NOT NULL,
    detail       text,
    differences  jsonb NOT NULL,
    worker       text NOT NULL
);
CALL make_append_only('replays');

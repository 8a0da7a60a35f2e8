-- Issued weekly reports, and the webhooks that announce events.

-- The primary key decides which of several servers issues a week.
CREATE TABLE weekly_reports (
    seq         bigint NOT NULL UNIQUE,
    recorded_at timestamptz NOT NULL,
    week        text PRIMARY KEY,
    -- JSON, kept as text so that it is served byte for byte.
    report      text NOT NULL
);
CALL make_append_only('weekly_reports');

CREATE INDEX verdicts_by_submission_time ON verdicts (submitted_at);

CREATE TABLE webhooks (
    id         uuid PRIMARY KEY,
    url        text NOT NULL,
    events     text[] NOT NULL,
    -- Signing needs the secret itself, so it cannot be kept as a hash.
    secret     bytea NOT NULL,
    created_by text NOT NULL REFERENCES principals,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- The outbox. A row is written in its event's transaction and names the subject; the payload is rendered when it is sent.
CREATE TABLE webhook_deliveries (
    number          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id              uuid NOT NULL DEFAULT gen_random_uuid(),
    webhook         uuid NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    event           text NOT NULL,
    subject         text NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT now(),
    state           text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'delivered', 'failed')),
    -- Rises with each claim, and fences out the servers that held the row before.
    attempts        integer NOT NULL DEFAULT 0,
    -- While an attempt is under way, this is the end of its lease.
    next_attempt_at timestamptz DEFAULT now() CHECK ((next_attempt_at IS NULL) = (state <> 'pending')),
    last_attempt_at timestamptz,
    last_status     integer,
    last_error      text
);
CREATE INDEX webhook_deliveries_by_webhook ON webhook_deliveries (webhook, number);
CREATE INDEX webhook_deliveries_due ON webhook_deliveries (webhook, next_attempt_at) WHERE state = 'pending';

-- Short-lived tokens that open one task. Only the hash is kept, and one lives no longer than the token that made it.
CREATE TABLE task_tokens (
    hash       bytea PRIMARY KEY,
    parent     uuid NOT NULL REFERENCES tokens,
    task       text NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX task_tokens_by_expiry ON task_tokens (expires_at);

-- Browsers that have signed in. Only the hash of a cookie is kept, and a session lives no longer than its token.
CREATE TABLE sessions (
    hash       bytea PRIMARY KEY,
    token      uuid NOT NULL REFERENCES tokens,
    expires_at timestamptz NOT NULL
);

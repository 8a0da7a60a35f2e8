-- The idempotency keys of batches, and the expiry of logs and submissions.

CREATE TABLE batch_keys (
    principal    text NOT NULL REFERENCES principals,
    key          text NOT NULL,
    request_hash bytea NOT NULL,
    PRIMARY KEY (principal, key)
);

-- An expired file keeps its row, which tells it from one that never existed or was lost.
ALTER TABLE trial_files
    ALTER content DROP NOT NULL,
    ADD expired_at timestamptz,
    ADD CHECK ((content IS NULL) = (expired_at IS NOT NULL));
CREATE INDEX trial_files_by_age ON trial_files (kind, created_at) WHERE expired_at IS NULL AND kind <> 'results';
CREATE INDEX replay_requests_by_trial ON replay_requests (trial);

-- Audits of task versions. They are advice to authors and not facts, so they stay out of the ledger.
CREATE TABLE audits (
    id           uuid PRIMARY KEY,
    task         text NOT NULL,
    version      integer NOT NULL,
    requested_by text NOT NULL REFERENCES principals,
    requested_at timestamptz NOT NULL DEFAULT now(),
    options      jsonb NOT NULL,
    progress     text,
    result       jsonb,
    FOREIGN KEY (task, version) REFERENCES task_versions
);
CREATE INDEX audits_by_version ON audits (task, version, requested_at);

-- What a worker learns later about a version that an older release sealed. It can be learnt again, so it is no fact.
CREATE TABLE calibrations (
    task    text NOT NULL,
    version integer NOT NULL,
    -- JSON.
    content bytea NOT NULL,
    PRIMARY KEY (task, version),
    FOREIGN KEY (task, version) REFERENCES task_versions
);
CALL make_append_only('calibrations');

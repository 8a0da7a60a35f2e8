-- Pre-registered experiments, the trials that joined them, and what was later amended and decided.

CREATE TABLE experiments (
    seq         bigint NOT NULL UNIQUE,
    recorded_at timestamptz NOT NULL,
    id          text PRIMARY KEY,
    author      text NOT NULL REFERENCES principals,
    plan        jsonb NOT NULL,
    -- Each task's arms and stratum.
    assignment  jsonb NOT NULL
);
CALL make_append_only('experiments');

CREATE TABLE experiment_amendments (
    seq           bigint NOT NULL UNIQUE,
    recorded_at   timestamptz NOT NULL,
    experiment    text NOT NULL REFERENCES experiments,
    number        integer NOT NULL,
    author        text NOT NULL REFERENCES principals,
    reason        text NOT NULL,
    changes       jsonb NOT NULL,
    -- Of the tasks that it added.
    assignment    jsonb NOT NULL,
    trials_before bigint NOT NULL,
    PRIMARY KEY (experiment, number)
);
CALL make_append_only('experiment_amendments');

CREATE TABLE experiment_decisions (
    seq           bigint NOT NULL UNIQUE,
    recorded_at   timestamptz NOT NULL,
    experiment    text NOT NULL REFERENCES experiments,
    author        text NOT NULL REFERENCES principals,
    choice        text NOT NULL,
    reason        text NOT NULL,
    finding       text,
    trials_before bigint NOT NULL,
    PRIMARY KEY (experiment, seq)
);
CALL make_append_only('experiment_decisions');

CREATE TABLE experiment_trials (
    seq         bigint NOT NULL UNIQUE,
    recorded_at timestamptz NOT NULL,
    trial       uuid PRIMARY KEY REFERENCES trials,
    experiment  text NOT NULL REFERENCES experiments,
    task        text NOT NULL,
    version     integer NOT NULL,
    arm         text NOT NULL,
    phase       text,
    -- The experiment's totals up to and with this trial, so that a cap is checked by reading one row.
    spent       jsonb NOT NULL
);
CREATE INDEX experiment_trials_in_order ON experiment_trials (experiment, seq);
CREATE INDEX experiment_trials_by_task ON experiment_trials (experiment, task);
CALL make_append_only('experiment_trials');

-- A run is a name for those of one principal's trials that carry it as a label.
CREATE TABLE runs (
    name       text PRIMARY KEY,
    number     bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    principal  text NOT NULL REFERENCES principals,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX runs_by_principal ON runs (principal, number);
CALL make_append_only('runs');

CREATE INDEX trials_by_run ON trials ((labels ->> 'proctor.run'), number) WHERE labels ->> 'proctor.run' IS NOT NULL;

CREATE INDEX seals_by_state ON seals (state, id);

-- An index for each filter of a list, in the list's order, so that a page costs the same however large the table is.

DROP INDEX trials_by_deliverable;
CREATE INDEX trials_by_deliverable ON trials (deliverable, number) WHERE deliverable IS NOT NULL;
CREATE INDEX trials_by_principal_and_task ON trials (principal, task, number);

CREATE INDEX verdicts_by_outcome ON verdicts (outcome, submitted_at, trial);
CREATE INDEX verdicts_by_principal ON verdicts (principal, outcome, submitted_at, trial);
CREATE INDEX verdicts_by_task ON verdicts (task, outcome, submitted_at, trial);

CREATE INDEX gates_by_agent ON gates (agent, seq);
CREATE INDEX gates_by_held_out_task ON gates USING gin (held_out jsonb_path_ops) WITH (fastupdate = off);
CREATE INDEX hidden_reads_that_spend ON hidden_reads (task, number) WHERE what IN ('tests', 'log');

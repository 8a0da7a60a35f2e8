-- Each deliverable with its best verdict and its marks. `{in_scope}` and `{fact_in_scope}` keep to a window and a moment.
SELECT d.*,
    coalesce(best.class, CASE WHEN d.claim IS NOT NULL THEN 'self' END) AS class,
    coalesce(best.outcome, d.claim) AS outcome,
    coalesce(best.basis, CASE WHEN d.claim IS NOT NULL THEN 'claim' END) AS basis,
    best.regression IS TRUE AS regression,
    best.tree_differs IS TRUE AS tree_differs,
    best.after_full_feedback IS TRUE AS after_full_feedback,
    best.first_attempt_pass IS TRUE AS first_attempt_pass,
    (best.class = 'strict' AND coalesce(d.claim, best.claim) <> best.outcome) IS TRUE AS contradicted,
    (best.unexercised AND best.class IS DISTINCT FROM 'strict') IS TRUE AS unexercised,
    best.expectations_changed IS TRUE AS expectations_changed,
    best.failed_tests IS TRUE AS failed_tests,
    best.failed_review IS TRUE AS failed_review,
    best.tampering IS TRUE AS tampering,
    best.revoked IS TRUE AS revoked,
    best.excluded IS TRUE AS excluded,
    d.registered_by = d.agent AS self_registered
FROM deliverables d LEFT JOIN (
    -- The best verdict is of the best class; then Proctor's own and not imported; then the last; then a fail.
    SELECT DISTINCT ON (key) key, class, outcome, basis, claim, regression, tree_differs, after_full_feedback,
        first_attempt_pass,
        bool_or(mark = 'unexercised') OVER its_facts AS unexercised,
        bool_or(mark = 'expectations_changed') OVER its_facts AS expectations_changed,
        bool_or(class = 'strict' AND outcome = 'fail') OVER its_facts AS failed_tests,
        bool_or(class = 'loose' AND outcome = 'fail') OVER its_facts AS failed_review,
        bool_or(tampering) OVER its_facts AS tampering,
        bool_or(mark = 'revoked') OVER its_facts AS revoked,
        bool_or(mark = 'excluded') OVER its_facts AS excluded
    FROM (
        -- A trial with a `mark` is no verdict on the deliverable, so it gets no class.
        SELECT key, mark, tampering AND NOT is_revoked AS tampering, submitted_at AS judged_at, claim,
            CASE WHEN mark IS NULL THEN class END AS class,
            CASE WHEN mark IS NULL THEN outcome END AS outcome,
            CASE WHEN mark IS NULL THEN isolation END AS basis,
            mark IS NULL AND regression AS regression,
            mark IS NULL AND ignored_paths <> '{}' AS tree_differs,
            mark IS NULL AND after_full_feedback AS after_full_feedback,
            mark IS NULL AND outcome = 'pass' AND {is_first_attempt} AS first_attempt_pass
        FROM (
            SELECT *, reason = 'tampering' AS tampering, CASE
                WHEN submission_hash <> tied_to THEN 'of another submission'
                WHEN regression AND tied_to IS NULL THEN 'of an unknown tree'
                WHEN reason IN ('empty_submission', 'invalid_submission') THEN 'of nothing'
                WHEN is_revoked THEN 'revoked'
                WHEN unexercised THEN 'unexercised'
                WHEN reason = 'expectations_changed' THEN 'expectations_changed'
            END AS mark
            FROM (
                SELECT *,
                    (task, version) IN (SELECT task, version FROM revocations WHERE seq <= {seq}) AS is_revoked,
                    change IS NOT NULL OR (task, version) IN (
                        SELECT task, version FROM task_versions WHERE manifest @> '{"noop_passes": true}') AS regression
                FROM (
                    SELECT d.key, d.submission_hash AS tied_to, v.* FROM deliverables d, LATERAL (
                        SELECT * FROM verdicts WHERE deliverable COLLATE "C" = d.key AND deliverable IS NOT NULL {by_index}
                    ) v WHERE {in_scope} AND v.change IS NULL AND (v.principal = d.agent) IS TRUE
                    UNION ALL
                    SELECT d.key, d.submission_hash, v.* FROM deliverables d, LATERAL (
                        SELECT * FROM verdicts WHERE submission_hash = d.submission_hash AND change IS NOT NULL {by_index}
                    ) v WHERE {in_scope} AND d.repo IS NOT NULL
                        AND (v.change @> jsonb_build_object('agent', d.agent, 'own', false)) IS TRUE
                ) AS its_agents
                WHERE seq <= {seq} AND outcome <> 'error'
            ) AS scored
        ) AS v
        UNION ALL
        SELECT deliverable, NULL, false, recorded_at, NULL, 'loose', outcome, judge, false, false, false, false
        FROM reviews fact WHERE {fact_in_scope}
        UNION ALL
        SELECT deliverable, NULL, false, coalesce(judged_at, closed_at), NULL, class, outcome, 'imported', false, false, false, false
        FROM imported_verdicts fact WHERE {fact_in_scope}
        UNION ALL
        SELECT deliverable, 'excluded', false, NULL, NULL, NULL, NULL, NULL, false, false, false, false
        FROM exclusions fact WHERE {fact_in_scope}
    ) AS facts
    WINDOW its_facts AS (PARTITION BY key)
    ORDER BY key, array_position('{strict,loose,self}', class), basis = 'imported', judged_at DESC, outcome = 'pass'
) AS best USING (key)
WHERE {in_scope}

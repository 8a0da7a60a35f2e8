-- Checks of changes to enrolled repositories. A repository is a task, and each enrolment is one of its versions.

ALTER TABLE principals DROP CONSTRAINT principals_roles_check, ADD CONSTRAINT principals_roles_check
    CHECK (cardinality(roles) > 0 AND (roles IN ('{agent}', '{ci}') OR roles <@ '{admin,author,reviewer}'));

-- The commits that `ci` or an author has sent to be checked against.
CREATE TABLE repo_bases (
    task    text NOT NULL,
    commit  text NOT NULL,
    -- The blob that lists its files.
    tree    bytea NOT NULL,
    sent_by text NOT NULL REFERENCES principals,
    sent_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (task, commit)
);
CALL make_append_only('repo_bases');

-- The service's role cannot write `kept_blobs` itself.
CREATE FUNCTION keep_base_blobs() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    INSERT INTO kept_blobs SELECT DISTINCT folder_blobs(NEW.tree) ORDER BY 1 ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER keep_blobs AFTER INSERT ON repo_bases FOR EACH ROW EXECUTE FUNCTION keep_base_blobs();

DO $$
BEGIN
    EXECUTE format('ALTER FUNCTION keep_base_blobs() SET search_path = %I, pg_temp', current_schema());
    REVOKE ALL ON FUNCTION keep_base_blobs() FROM PUBLIC;
END $$;

-- The image for each set of files that declare dependencies. `key` is a hash of those files and the sandbox's settings.
CREATE TABLE repo_images (
    key      bytea PRIMARY KEY,
    image_id text NOT NULL,
    -- Whether the project itself was installed, and not only its dependencies.
    installs boolean NOT NULL
);

-- What a worker has learnt of a base by running its tests, as JSON. `key` is a hash of all that this depends on.
CREATE TABLE repo_surveys (
    key     bytea PRIMARY KEY,
    content bytea NOT NULL
);
CALL make_append_only('repo_surveys');

-- `change` says whose work a check is of, and between which commits. It is null for any other trial.
ALTER TABLE trials ADD change jsonb;
CREATE INDEX checks_by_submission ON trials (submission_hash, number) WHERE change IS NOT NULL;
CREATE INDEX checks_by_base ON trials (task, (change ->> 'base'), (change ->> 'agent')) WHERE change IS NOT NULL;

-- `unexercised` is true for a pass whose change no test reached, and null otherwise.
ALTER TABLE verdicts ADD change jsonb, ADD unexercised boolean;
CREATE INDEX check_verdicts_by_submission ON verdicts (submission_hash) WHERE change IS NOT NULL;

-- A check registers its deliverable with `repo`, `commit` and its own `submission_hash`.
ALTER TABLE deliverables ADD repo text COLLATE "C", ADD commit text, ADD title text, ADD url text;

-- Coverage asks which versions are standing suites.
CREATE INDEX standing_suites ON task_versions (task, version) WHERE manifest @> '{"noop_passes": true}';

//! The role that the service runs as can add to the ledger, and do nothing else to it.

use std::path::Path;

use proctor::store::Store;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection, migrate::Migrator};

use crate::harness::{Database, Server, fixtures::*};

/// A database whose owner is no superuser, and a role for the service that has no rights yet.
struct Roles {
    database: Database,
    owner: String,
    owner_url: String,
    service: String,
    service_url: String,
}

impl Roles {
    async fn new() -> Self {
        let database = Database::create().await;
        let ((owner, owner_url), (service, service_url)) = (database.role("o").await, database.role("s").await);
        let handover = format!(
            "ALTER DATABASE {} OWNER TO {owner}; ALTER SCHEMA public OWNER TO {owner};
             REVOKE CREATE ON SCHEMA public FROM PUBLIC",
            database.name
        );
        run(&database.url, &handover).await.unwrap();
        Self { database, owner, owner_url, service, service_url }
    }

    async fn granted() -> Self {
        let roles = Self::new().await;
        assert_eq!(migrate(&roles.owner_url, &["--grant", &roles.service], 0).await["granted"], json!([roles.service]));
        roles
    }
}

async fn run(url: &str, sql: &str) -> sqlx::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut PgConnection::connect(url).await?).await.map(drop)
}

async fn migrate(url: &str, flags: &[&str], code: i32) -> Value {
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_proctor"));
    let output = command.env_clear().env("DATABASE_URL", url).args(["migrate", "--json"]).args(flags).output();
    let output = output.await.unwrap();
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

async fn expect_no_migration(url: &str, flags: &[&str], code: i32, named: &str) {
    let error = migrate(url, flags, code).await["error"].to_string();
    assert!(error.contains(named), "{error} does not name {named:?}");
}

async fn expect_no_start(url: &str, named: &str) {
    let error = format!("{:#}", Store::open(url).await.err().expect("the store opened"));
    assert!(error.contains(named), "{error} does not name {named:?}");
}

/// Each must fail for want of a right. A trigger's refusal has another code, and a typing error too.
async fn expect_denied(url: &str, statements: impl IntoIterator<Item = String>) {
    let mut connection = PgConnection::connect(url).await.unwrap();
    for statement in statements {
        let error =
            sqlx::raw_sql(AssertSqlSafe(statement.as_str())).execute(&mut connection).await.expect_err(&statement);
        assert_eq!(error.as_database_error().unwrap().code().unwrap(), "42501", "{statement}: {error}");
    }
}

fn rewrites(table: &str, column: &str) -> Vec<String> {
    let statements = "UPDATE @ SET # = DEFAULT; DELETE FROM @; TRUNCATE @ CASCADE; DROP TABLE @ CASCADE;
        ALTER TABLE @ DISABLE TRIGGER USER; ALTER TABLE @ OWNER TO CURRENT_USER; ALTER TABLE @ RENAME TO gone;
        ALTER TABLE @ DROP #; CREATE RULE skip AS ON INSERT TO @ DO INSTEAD NOTHING;
        CREATE TRIGGER own BEFORE INSERT ON @ EXECUTE FUNCTION refuse_change();
        CREATE TEMPORARY TABLE child () INHERITS (@)";
    statements.split(';').map(|statement| statement.replace('@', table).replace('#', column)).collect()
}

fn forgeries(table: &str) -> Vec<String> {
    [rewrites(table, "seq"), vec![format!("INSERT INTO {table} (seq) VALUES (99)")]].concat()
}

#[tokio::test]
async fn the_service_runs_under_a_role_that_cannot_alter_the_ledger() {
    let roles = Roles::granted().await;
    let server = Server::builder().database(&roles.service_url).start().await;
    server.seal(&quiz("quiz")).await;
    let plan = json!({"id": "e", "hypothesis": "h", "prediction": "p", "change": "c", "rollback": "r",
        "arms": ["old", "new"], "tasks": ["quiz"], "agents": ["agent"]});
    server.author().post("/v1/experiments", plan).await.expect(201);
    let trial = server.agent().submit("quiz", &quiz_wrong().with("experiment", "e").with("arm", "old")).await;
    assert_eq!(trial["verdict"]["outcome"], "fail");
    server.expect_cli(&["deliverable", "add", "PR-1", "--agent", "agent"], 0, "").await;
    assert_eq!(server.reviewer().get("/v1/coverage").await.expect(200)["closed"], 1);
    server.expect_verify(&[], 0, "seq 6,").await;

    let guarded = "SELECT c.oid::regclass::text, attname::text, holds_facts(c.oid) OR relname LIKE 'ledger%'
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum = 1
        WHERE relname IN ('ledger_head', '_sqlx_migrations', 'blobs')
            OR c.oid IN (SELECT tgrelid FROM pg_trigger WHERE tgname = 'append_only')";
    let tables: Vec<(String, String, bool)> = sqlx::query_as(guarded).fetch_all(&mut server.sql().await).await.unwrap();
    assert!(tables.iter().filter(|(_, _, is_ledger)| *is_ledger).count() >= 19, "{tables:?}");
    for (table, column, is_ledger) in &tables {
        expect_denied(&roles.service_url, if *is_ledger { forgeries(table) } else { rewrites(table, column) }).await;
    }
    let others: [&str; 11] = [
        &format!("SET ROLE {}", roles.owner),
        "SET session_replication_role = replica",
        "DROP TRIGGER append_only ON ledger",
        "DROP FUNCTION refuse_change CASCADE",
        "ALTER FUNCTION append_facts RESET search_path",
        "DROP SCHEMA public CASCADE",
        "CREATE SCHEMA own",
        "CREATE FUNCTION array_append(text[], text) RETURNS text[] LANGUAGE sql AS 'SELECT $1'",
        "CALL make_append_only('jobs')",
        "INSERT INTO _sqlx_migrations (version) VALUES (99)",
        "CREATE TEMPORARY TABLE own (seq bigint, recorded_at timestamptz); SELECT append_facts('own', 1, '{\"{}\"}')",
    ];
    expect_denied(&roles.service_url, others.map(str::to_owned)).await;
    let kinds = ["ledger", "ledger_head", "checkpoints", "trials", "pg_authid", "public.verdicts", "absent"];
    expect_denied(&roles.service_url, kinds.map(|kind| format!("SELECT append_facts('{kind}', 1, ARRAY['{{}}'])")))
        .await;
    let head = async || -> String {
        sqlx::query_scalar("SELECT h::text FROM ledger_head h").fetch_one(&mut server.sql().await).await.unwrap()
    };
    let before = head().await;
    run(&roles.service_url, "SELECT append_facts('verdicts', 1, '{}'), lock_ledger(), settled_head()").await.unwrap();
    assert_eq!(head().await, before);
    server.expect_verify(&[], 0, "seq 6,").await;

    // Temporary tables of the same names catch nothing: the entry joins the real chain.
    let shadowed = r#"CREATE TEMPORARY TABLE ledger (LIKE ledger); CREATE TEMPORARY TABLE revocations (LIKE revocations);
        CREATE TEMPORARY TABLE ledger_head AS SELECT only_row, 0::bigint AS seq, recorded_at, hash FROM ledger_head;
        SELECT append_facts('revocations', 1, ARRAY['{"task": "quiz", "version": 1, "reason": "r", "revoked_by": "author"}'])"#;
    run(&roles.service_url, shadowed).await.unwrap();
    server.expect_verify(&[], 0, "seq 7,").await;

    let (_, stranger) = roles.database.role("x").await;
    let calls = ["lock_ledger()", "settled_head()", "lock_experiment('e')", "append_facts('verdicts', 1, '{}')"];
    expect_denied(&stranger, calls.map(|call| format!("SELECT {call}"))).await;
    expect_no_start(&stranger, "lacks the rights that the service needs: run `proctor migrate --grant").await;
}

#[tokio::test]
async fn an_upgrade_takes_the_owner_and_keeps_the_grants_right() {
    let Roles { database, owner, owner_url, service, service_url } = Roles::new().await;
    expect_no_start(&service_url, &format!("run `proctor migrate --grant {service}`")).await;
    expect_no_migration(&service_url, &[], 2, "cannot create tables").await;

    let mut older = Migrator::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations")).await.unwrap();
    older.migrations.to_mut().retain(|migration| migration.version <= 12);
    older.run(&mut PgConnection::connect(&owner_url).await.unwrap()).await.unwrap();
    run(&owner_url, &format!("GRANT ALL ON ALL TABLES IN SCHEMA public TO {service}")).await.unwrap();
    expect_no_start(&service_url, "is behind this binary's").await;
    expect_no_start(&service_url, "`proctor migrate").await;
    expect_no_migration(&service_url, &[], 2, &format!("belongs to {owner}")).await;

    // A superuser migrates in the owner's name, and earlier grants are cut down.
    assert_eq!(migrate(&database.url, &["--grant", &service], 0).await["applied"][0], 13);
    run(&owner_url, "SELECT lock_ledger()").await.unwrap();
    Store::open(&service_url).await.unwrap().now().await.unwrap();
    expect_denied(&service_url, forgeries("verdicts")).await;

    let later = "CREATE TABLE sightings (seq bigint, recorded_at timestamptz); CREATE TABLE chores (n integer);
        CREATE TABLE notes (n integer); CALL make_append_only('notes')";
    run(&owner_url, later).await.unwrap();
    let again = migrate(&owner_url, &[], 0).await;
    assert_eq!((&again["applied"], &again["granted"]), (&json!([]), &json!([service])));
    let allowed = "SELECT append_facts('sightings', 1, ARRAY['{}']); TABLE sightings; INSERT INTO notes VALUES (1);
        INSERT INTO chores VALUES (1); UPDATE chores SET n = 2; DELETE FROM chores";
    run(&service_url, allowed).await.unwrap();
    expect_denied(&service_url, [forgeries("sightings"), rewrites("notes", "n")].concat()).await;

    run(&owner_url, "INSERT INTO _sqlx_migrations VALUES (9999, 'later', now(), true, '', 0)").await.unwrap();
    let newer = "schema version 9999, which is newer than this binary: upgrade proctor";
    expect_no_start(&owner_url, newer).await;
    expect_no_start(&service_url, newer).await;
    expect_no_migration(&owner_url, &[], 3, newer).await;
}

#[tokio::test]
async fn a_role_with_a_way_around_its_grants_is_refused() {
    let roles = Roles::granted().await;
    expect_no_migration("", &[], 2, "DATABASE_URL").await;
    expect_no_migration(&roles.owner_url, &["--grant", "x\"; --"], 2, "there is no role").await;
    expect_no_migration(&roles.owner_url, &["--grant", &roles.owner], 2, "it owns the tables").await;
    let ((role, url), (group, _)) = (roles.database.role("r").await, roles.database.role("g").await);
    run(&roles.database.url, &format!("ALTER ROLE {role} NOINHERIT; GRANT {group} TO {role}")).await.unwrap();
    let powers = [
        ("ALTER ROLE @ SUPERUSER", "ALTER ROLE @ NOSUPERUSER", "it is a superuser"),
        ("ALTER ROLE @ CREATEROLE", "ALTER ROLE @ NOCREATEROLE", "it may create roles"),
        ("GRANT ^ TO @", "REVOKE ^ FROM @", "which owns the tables"),
        ("GRANT pg_write_server_files TO @", "REVOKE pg_write_server_files FROM @", "the server's files"),
        ("GRANT CREATE ON SCHEMA public TO PUBLIC", "REVOKE CREATE ON SCHEMA public FROM PUBLIC", "create objects"),
        ("GRANT UPDATE (seq) ON ledger_head TO #", "REVOKE ALL ON ledger_head FROM #", "UPDATE on ledger_head"),
        ("GRANT TRIGGER ON jobs TO PUBLIC", "REVOKE ALL ON jobs FROM PUBLIC", "it has TRIGGER on jobs"),
    ];
    let spell = |sql: &str| sql.replace('@', &role).replace('#', &group).replace('^', &roles.owner);
    for (give, take, named) in powers {
        run(&roles.database.url, &spell(give)).await.unwrap();
        expect_no_migration(&roles.owner_url, &["--grant", &role], 2, named).await;
        run(&roles.database.url, &spell(take)).await.unwrap();
    }
    expect_denied(&url, ["TABLE ledger".to_owned()]).await;
    assert_eq!(migrate(&roles.owner_url, &["--grant", &role], 0).await["granted"], json!([role, roles.service]));
    Store::open(&url).await.unwrap().now().await.unwrap();
}

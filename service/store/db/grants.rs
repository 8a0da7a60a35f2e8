//! The rights of a role that runs the service and cannot alter the ledger. They follow from the schema's own shape.

use anyhow::{Context, Result, bail};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::schema::UnfitRole;

/// `home` is where the ledger is, and whose. `tables` is each of that owner's tables there, with what the service may do.
const RIGHTS: &str = "
    WITH home AS (
        SELECT relnamespace AS schema, relowner AS owner FROM pg_class WHERE oid = 'ledger'::regclass
    ), tables AS (
        SELECT c.oid, relkind, CASE
            WHEN relkind NOT IN ('r', 'p') OR holds_facts(c.oid)
                OR relname IN ('ledger', 'ledger_head', 'installation', '_sqlx_migrations', 'kept_blobs', 'kept_versions')
                THEN ARRAY['SELECT']
            WHEN relname = 'blobs' OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = 'append_only')
                THEN ARRAY['SELECT', 'INSERT']
            WHEN relname IN ('tokens', 'trial_files') THEN ARRAY['SELECT', 'INSERT', 'UPDATE']
            ELSE ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE'] END AS rights
        FROM pg_class c, home WHERE relnamespace = schema AND relowner = owner AND relkind IN ('r', 'p', 'v', 'm', 'S')
    )";

const STATEMENTS: &str = "
    SELECT format('GRANT USAGE ON SCHEMA %s TO %I', schema::regnamespace, $1::text) FROM home
    UNION ALL
    SELECT format('REVOKE ALL ON %1$s FROM %2$I CASCADE; GRANT %3$s ON %1$s TO %2$I',
        oid::regclass, $1, array_to_string(rights, ', ')) FROM tables
    UNION ALL
    SELECT format('REVOKE ALL ON ROUTINE %1$s FROM PUBLIC; GRANT EXECUTE ON ROUTINE %1$s TO %2$I', oid::regprocedure, $1)
    FROM pg_proc, home WHERE pronamespace = schema AND proowner = owner AND prosecdef";

/// The gravest way that the role has around its grants, by itself or through a role that it can become.
const EXCESS: &str = "
    SELECT CASE WHEN rolname = $1::text THEN 'it ' ELSE format('it is a member of %I, which ', rolname) END || power
    FROM home, pg_roles r, LATERAL (
        SELECT rank, power FROM (VALUES
            (1, rolsuper, 'is a superuser'),
            (2, r.oid = owner, 'owns the tables'),
            (3, r.oid = (SELECT datdba FROM pg_database WHERE datname = current_database()), 'owns the database'),
            (4, r.oid = (SELECT nspowner FROM pg_namespace WHERE oid = schema), 'owns the schema'),
            (5, rolcreaterole, 'may create roles'),
            (6, rolname IN ('pg_write_server_files', 'pg_execute_server_program'), 'may write the server''s files'),
            -- Either lets it plant a function that the owner then calls in place of a built-in one.
            (7, has_database_privilege(r.oid, current_database(), 'CREATE'), 'may create schemas'),
            (8, has_schema_privilege(r.oid, schema, 'CREATE'),
                format('may create objects in the schema %s (revoke CREATE from it and from PUBLIC)', schema::regnamespace))
        ) AS powers (rank, held, power) WHERE held
        UNION ALL
        SELECT 9, format('has %s on %s', privilege, t.oid::regclass)
        FROM tables t, unnest(ARRAY['INSERT', 'UPDATE', 'DELETE', 'TRUNCATE', 'TRIGGER']) AS privilege
        WHERE relkind <> 'S' AND privilege <> ALL(rights) AND CASE WHEN privilege IN ('INSERT', 'UPDATE')
            THEN has_any_column_privilege(r.oid, t.oid, privilege) ELSE has_table_privilege(r.oid, t.oid, privilege) END
    ) AS excess
    WHERE pg_has_role($1::name, r.oid, 'MEMBER') ORDER BY rank, rolname <> $1, power LIMIT 1";

/// The right to append is the record of who was granted, so revoking it or dropping the role leaves nothing stale.
const GRANTED: &str = "
    SELECT rolname::text FROM pg_roles WHERE rolname = $1::text OR oid IN (
        SELECT grantee FROM pg_proc, aclexplode(proacl) WHERE oid = 'append_facts'::regproc AND grantee <> proowner)
    ORDER BY 1";

pub(in crate::store) async fn check_exists(connection: &mut PgConnection, role: &str) -> Result<()> {
    let found = sqlx::query("SELECT FROM pg_roles WHERE rolname::text = $1").bind(role).fetch_optional(connection);
    if found.await?.is_none() {
        bail!(UnfitRole(format!("there is no role {role:?}: make it first, with CREATE ROLE")));
    }
    Ok(())
}

/// Sets the rights of `added` and of each role granted before, and names them all. An unfit `added` gets nothing.
pub(in crate::store) async fn renew(connection: &mut PgConnection, added: Option<&str>) -> Result<Vec<String>> {
    let roles: Vec<String> = sqlx::query_scalar(GRANTED).bind(added).fetch_all(&mut *connection).await?;
    let (statements, excess) = (format!("{RIGHTS} {STATEMENTS}"), format!("{RIGHTS} {EXCESS}"));
    // The new role comes last, so that refusing it leaves no other without its rights to new tables.
    let earlier: Vec<&str> = roles.iter().map(String::as_str).filter(|role| Some(*role) != added).collect();
    for role in earlier.into_iter().chain(added) {
        let mut tx = connection.begin().await?;
        let script: Vec<String> =
            sqlx::query_scalar(AssertSqlSafe(statements.as_str())).bind(role).fetch_all(&mut *tx).await?;
        let granting = sqlx::raw_sql(AssertSqlSafe(script.join(";"))).execute(&mut *tx).await;
        granting.with_context(|| format!("cannot give {role:?} its rights"))?;
        let power: Option<String> =
            sqlx::query_scalar(AssertSqlSafe(excess.as_str())).bind(role).fetch_optional(&mut *tx).await?;
        match power {
            Some(power) if Some(role) == added => {
                bail!(UnfitRole(format!("the role {role:?} could still alter the ledger: {power}")))
            }
            Some(power) => tracing::warn!("the role {role:?} can alter the ledger: {power}"),
            None => {}
        }
        tx.commit().await?;
    }
    Ok(roles)
}

//! TLS to a real PostgreSQL, whose certificate comes from a CA made for the test.

use std::fs;

use proctor::store::{Store, migrate};
use sqlx::{Connection, PgConnection};

use crate::harness::{FragilePostgres, Server, eventually, fixtures::*};

const CERTIFICATES: &str = "set -e; cd /tmp
    new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    for ca in right wrong; do $new -subj /CN=$ca -keyout $ca.key -out $ca.pem; done
    $new -subj /CN=localhost -CA right.pem -CAkey right.key -keyout /data/cluster/server.key -out /data/cluster/server.crt \
        -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE
    chown --reference=/data/cluster /data/cluster/server.*";

async fn expect_refusal(url: &str, named: &str) {
    for error in [Store::open(url).await.err(), migrate(url, None).await.err()] {
        let error = format!("{:#}", error.expect(named));
        assert!(error.contains(named), "{error} does not name {named:?}");
    }
}

#[tokio::test]
async fn verify_full_takes_only_the_right_ca_and_name() {
    let (postgres, folder) = (FragilePostgres::start().await, tempfile::tempdir().unwrap());
    postgres.shell(CERTIFICATES);
    let [right, wrong] = ["right", "wrong"].map(|ca| postgres.shell(&format!("cat /tmp/{ca}.pem")));
    let saved = format!("\u{feff}{}\r\n\r\n", right.join("\r\n"));
    for (name, pem) in
        [("right", right.join("\n")), ("wrong", wrong.join("\n")), ("saved", saved), ("empty", "".into())]
    {
        fs::write(folder.path().join(name), pem).unwrap();
    }
    let url = |host: &str, ca: &str| {
        let checked = format!("verify-full&sslrootcert={}", folder.path().join(ca).display());
        postgres.url.replace("127.0.0.1", host).replace("disable", &checked)
    };
    expect_refusal(&url("localhost", "right"), "does not support TLS").await;

    let mut plain = PgConnection::connect(&postgres.url).await.unwrap();
    for statement in ["ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()"] {
        sqlx::raw_sql(statement).execute(&mut plain).await.unwrap();
    }
    let unchecked = postgres.url.replace("disable", "require");
    eventually("PostgreSQL offers TLS", async || PgConnection::connect(&unchecked).await.is_ok()).await;
    expect_refusal(&url("localhost", "wrong"), "UnknownIssuer").await;
    expect_refusal(&url("127.0.0.1", "right"), "not valid for name").await;
    expect_refusal(&url("localhost", "absent"), "absent as sslrootcert: No such file").await;
    expect_refusal(&url("localhost", "empty"), "holds no certificate").await;
    migrate(&url("localhost", "saved"), None).await.unwrap();

    let server = Server::builder().database(&url("localhost", "right")).start().await;
    server.seal(&quiz("quiz")).await;
    assert_eq!(server.agent().submit("quiz", &quiz_right()).await["verdict"]["outcome"], "pass");
    let all =
        "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'proctor'";
    assert!(sqlx::query_scalar::<_, bool>(all).fetch_one(&mut plain).await.unwrap());
}

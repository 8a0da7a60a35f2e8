//! Running `proctor verify`, and changing the database behind the server's back.

use std::{fs, path::Path};

use sqlx::AssertSqlSafe;

use super::Server;

impl Server {
    /// Runs SQL as the superuser, in one transaction, with triggers and foreign keys off.
    pub async fn tamper(&self, sql: &str) {
        let sql = format!("SET session_replication_role = replica; {sql}");
        sqlx::raw_sql(AssertSqlSafe(sql.as_str())).execute(&mut self.sql().await).await.expect(&sql);
    }

    /// Moves the ledger's clock on, which never runs behind the ledger's head. It then stands until real time catches up.
    pub async fn advance_clock(&self, seconds: u32) {
        let later = format!("greatest(clock_timestamp(), recorded_at) + interval '{seconds} seconds'");
        self.tamper(&format!("UPDATE ledger_head SET recorded_at = {later}")).await;
    }

    /// The path of a file in the data folder.
    pub fn path(&self, name: &str) -> String {
        self.data_dir().join(name).display().to_string()
    }

    /// Saves a file in the data folder, and gives its path.
    pub fn save(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::write(Path::new(&path), content).unwrap();
        path
    }

    /// Runs a command as the reviewer, and asserts its exit code and that it prints `named`.
    pub async fn expect_cli(&self, args: &[&str], code: i32, named: &str) -> String {
        let output = self.cli("reviewer", args).await;
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(code) && printed.contains(named), "{args:?}, for {named:?}:\n{printed}");
        printed
    }

    /// The same for `proctor verify`, with the server's own public key.
    pub async fn expect_verify(&self, args: &[&str], code: i32, named: &str) -> String {
        self.expect_cli(&[&["verify", "--key", &self.path("keys/signing.pub")], args].concat(), code, named).await
    }
}

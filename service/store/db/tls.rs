//! The CA file that a database URL names.

use anyhow::{Context, Result, ensure};
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use crate::domain::text;

/// Reads `sslrootcert` up front. The driver would not name a missing file, and takes one that it cannot parse as empty.
pub(in crate::store) fn with_root_certificate(options: PgConnectOptions, url: &str) -> Result<PgConnectOptions> {
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let pairs: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
    let Some((_, path)) = pairs.into_iter().rfind(|(key, _)| key == "sslrootcert") else { return Ok(options) };
    if !matches!(options.get_ssl_mode(), PgSslMode::VerifyCa | PgSslMode::VerifyFull) {
        tracing::warn!("the database's certificate is not checked: sslrootcert needs sslmode=verify-full");
        return Ok(options);
    }
    let read = || -> Result<Vec<u8>> {
        let pem = text::decode(&std::fs::read(&path)?)?;
        ensure!(pem.contains("-----BEGIN CERTIFICATE-----"), "it holds no certificate in PEM");
        Ok(pem.into_bytes())
    };
    Ok(options.ssl_root_cert_from_pem(read().with_context(|| format!("cannot use {path} as sslrootcert"))?))
}

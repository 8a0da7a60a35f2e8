//! An admin's token for an operator who has none. Whoever can reach the database could insert one anyway.

use anyhow::{Context, Result};

use super::{Place, database, refused, require_known_schema};
use crate::{
    app::{access::principals::new_secret, wire::TokenView},
    domain::{Digest, Role},
    sandbox::Progress,
    store::{self, Dump, Store},
};

/// Adds a token for the principal `admin`. No other token and no file is changed.
pub(crate) async fn admin_token(place: &Place, progress: Progress<'_>) -> Result<TokenView> {
    let (url, started) = database(place, progress).await?;
    let token = add(&url).await;
    if let Some(private) = started {
        private.stop().await;
    }
    token
}

async fn add(url: &str) -> Result<TokenView> {
    // Opening the store would make an installation in an empty database, and upgrade an older one.
    let mut dump = Dump::open(url).await?;
    let contents = dump.contents().await?.ok_or_else(|| refused("no Proctor server has started on this database"))?;
    dump.close().await?;
    require_known_schema("the database", contents.schema_version)?;
    if store::knows_schema(contents.schema_version + 1) {
        return Err(refused("the database's schema is behind this binary's: start this version's server first"));
    }
    let store = Store::open(url).await?;
    let secret = new_secret();
    let added = store.add_token(Role::Admin.as_str(), Digest::of(&secret), Some("recovered")).await;
    store.close().await;
    let token = added.context("cannot store the token")?;
    let token =
        token.ok_or_else(|| refused("the database has no admin yet: `proctor serve` makes one, with a token"))?;
    Ok(TokenView { token: Some(secret), ..token.into() })
}

//! Principals, tokens, and the log of hidden reads.

use std::{
    fs::{DirBuilder, File},
    io::Write,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

use anyhow::Context;

use crate::{
    app::{
        App, Caller, Error, Fault, Result,
        error::check_name,
        wire::{NewPrincipal, NewToken, Page, Paging, PrincipalView, ReadView, TokenView},
    },
    domain::{Digest, Role, TokenId},
    store::{Bearer, Principal, Token},
};

pub(in crate::app) fn new_secret() -> String {
    format!("proctor_{}", hex::encode(rand::random::<[u8; 32]>()))
}

impl From<Principal> for PrincipalView {
    fn from(Principal { name, roles }: Principal) -> Self {
        Self { name, roles, task: None }
    }
}

impl From<Caller> for PrincipalView {
    fn from(caller: Caller) -> Self {
        Self { task: caller.task, ..caller.principal.into() }
    }
}

impl From<Token> for TokenView {
    fn from(Token { id, principal, label, created_at, revoked_at }: Token) -> Self {
        Self { id, principal, label, created_at, revoked_at, token: None }
    }
}

impl App {
    pub async fn authenticate(&self, token: &str) -> Result<Caller> {
        let credential = Digest::of(token.trim());
        let find = async {
            let bearer = self.store.bearer_of(credential).await?;
            Ok(bearer.map(|Bearer { principal, task }| Caller { principal, task, credential }))
        };
        let caller = self.traffic.look_up(credential, find).await?;
        caller.ok_or_else(|| {
            Fault::Unauthenticated.because("the token is unknown, revoked or expired; ask for a new one")
        })
    }

    /// Makes a principal named after each role, and writes its first token to `folder`. Later starts write nothing.
    pub async fn write_first_tokens(&self, folder: &Path) -> anyhow::Result<()> {
        for role in Role::ALL {
            self.store.add_principal(&Principal { name: role.to_string(), roles: vec![*role] }).await?;
            // Somebody may have taken the name before the role existed.
            let is_anothers = self.store.principal(role.as_str()).await?.is_none_or(|found| found.roles != [*role]);
            if is_anothers || self.store.ever_had_token(role.as_str()).await? {
                continue;
            }
            // The file comes first: a token that was stored and never written would lock its principal out.
            let (secret, path) = (new_secret(), folder.join(role.as_str()));
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder)
                .and_then(|()| File::options().write(true).create(true).truncate(true).mode(0o600).open(&path))
                .and_then(|mut file| writeln!(file, "{secret}").and_then(|()| file.sync_all()))
                .with_context(|| format!("cannot write {}", path.display()))?;
            self.store.add_token(role.as_str(), Digest::of(&secret), Some("first start")).await?;
        }
        Ok(())
    }

    pub async fn add_principal(
        &self,
        caller: &Caller,
        NewPrincipal { name, mut roles }: NewPrincipal,
    ) -> Result<PrincipalView> {
        caller.require(&[Role::Admin])?;
        check_name("name", &name)?;
        roles.sort();
        roles.dedup();
        if roles.is_empty() || (roles.len() > 1 && roles.iter().any(|role| role.stands_alone())) {
            return Err(Error::invalid("roles", "give at least one role; `agent` and `ci` never go with another"));
        }
        let principal = Principal { name, roles };
        if !self.store.add_principal(&principal).await? {
            return Err(Fault::Conflict
                .because(format!("a principal named {} exists; choose another name", principal.name))
                .at("name"));
        }
        Ok(principal.into())
    }

    pub async fn principals(&self, caller: &Caller, paging: &Paging) -> Result<Page<PrincipalView>> {
        caller.require(&[Role::Admin])?;
        let rows = self.store.principals(paging.position::<String>()?.as_deref(), paging.rows()?).await?;
        Ok(paging.page(rows, |principal| principal.name.clone())?.map(Into::into))
    }

    pub async fn add_token(&self, caller: &Caller, NewToken { principal, label }: NewToken) -> Result<TokenView> {
        caller.require(&[Role::Admin])?;
        label.as_deref().map(|label| check_name("label", label)).transpose()?;
        let secret = new_secret();
        match self.store.add_token(&principal, Digest::of(&secret), label.as_deref()).await? {
            Some(token) => Ok(TokenView { token: Some(secret), ..token.into() }),
            None => Err(Fault::NotFound
                .because(format!("no principal is named {principal}; make it first"))
                .at("principal")),
        }
    }

    pub async fn tokens(&self, caller: &Caller, paging: &Paging) -> Result<Page<TokenView>> {
        caller.require(&[Role::Admin])?;
        let rows = self.store.tokens(paging.position()?, paging.rows()?).await?;
        Ok(paging.page(rows, |token| token.id.to_string())?.map(Into::into))
    }

    pub async fn revoke_token(&self, caller: &Caller, id: TokenId) -> Result<TokenView> {
        caller.require(&[Role::Admin])?;
        let revoked = self.store.revoke_token(id).await?;
        revoked.map(Into::into).ok_or_else(|| Fault::NotFound.because(format!("no token has the id {id}")))
    }

    pub async fn hidden_reads(&self, caller: &Caller, paging: &Paging) -> Result<Page<ReadView>> {
        caller.require(&[Role::Reviewer])?;
        let rows = self.store.hidden_reads(paging.position()?, paging.rows()?).await?;
        Ok(paging.page(rows, |read| read.number.to_string())?.map(|read| ReadView {
            principal: read.principal,
            task: read.task,
            version: read.version,
            trial: read.trial,
            what: read.what.to_string(),
            at: read.at,
        }))
    }
}

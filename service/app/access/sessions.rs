//! Signing a browser in and out.

use crate::{
    app::{App, Caller, Fault, Result},
    domain::Digest,
};

const SESSION_SECONDS: i32 = 12 * 60 * 60;

impl App {
    /// Trades a token for a new session's secret, so that a browser never keeps the token.
    pub async fn sign_in(&self, token: &str) -> Result<String> {
        if !self.authenticate(token).await?.is_staff() {
            return Err(
                Fault::Forbidden.because("an agent or `ci` cannot sign in; use a reviewer's or an author's token")
            );
        }
        let secret = hex::encode(rand::random::<[u8; 32]>());
        self.store.add_session(Digest::of(&secret), Digest::of(token.trim()), SESSION_SECONDS).await?;
        Ok(secret)
    }

    /// `None` once the session has ended or expired, or its token is revoked.
    pub async fn session(&self, secret: &str) -> Result<Option<Caller>> {
        let credential = Digest::of(secret);
        let find = async {
            let principal = self.store.principal_of_session(credential).await?;
            Ok(principal.map(|principal| Caller { principal, task: None, credential }))
        };
        self.traffic.look_up(credential, find).await
    }

    pub async fn sign_out(&self, secret: &str) -> Result<()> {
        Ok(self.store.remove_session(Digest::of(secret)).await?)
    }
}

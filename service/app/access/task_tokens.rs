//! Exchanging an agent's token for one that is safe to hand to a model.

use super::principals::new_secret;
use crate::{
    app::{
        App, Caller, Error, Result,
        wire::{NewTaskToken, TaskTokenView},
    },
    domain::{Digest, Role},
};

const DEFAULT_SECONDS: i32 = 3600;
const MAX_SECONDS: i32 = 24 * 3600;

impl App {
    pub async fn exchange_token(&self, caller: &Caller, task: &str, new: NewTaskToken) -> Result<TaskTokenView> {
        caller.require(&[Role::Agent])?;
        // Otherwise a model could renew its own token for ever.
        caller.require_full_token()?;
        let seconds = new.seconds.unwrap_or(DEFAULT_SECONDS);
        if !(1..=MAX_SECONDS).contains(&seconds) {
            return Err(Error::invalid("seconds", format!("`seconds` must be from 1 to {MAX_SECONDS}")));
        }
        let task = self.version_for(caller, task, None).await?.sealed.task;
        let token = new_secret();
        let expires_at = self.store.add_task_token(Digest::of(&token), caller.credential, &task, seconds).await?;
        Ok(TaskTokenView { token, principal: caller.name().to_owned(), task, expires_at })
    }
}

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Role, TokenId, TrialId};

/// Who a token belongs to. Roles are fixed when the principal is made.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PrincipalView {
    pub name: String,
    pub roles: Vec<Role>,
    /// For a task token, the one task that it opens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPrincipal {
    pub name: String,
    pub roles: Vec<Role>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub principal: String,
    pub label: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TokenView {
    #[schema(value_type = Uuid)]
    pub id: TokenId,
    pub principal: String,
    pub label: Option<String>,
    pub created_at: DateTime<Utc>,
    pub revoked_at: Option<DateTime<Utc>>,
    /// The secret. It is given once, when the token is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTaskToken {
    /// How long it lasts: 3,600 by default, and at most 86,400.
    pub seconds: Option<i32>,
}

/// A token that acts as its agent on one task.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TaskTokenView {
    /// The secret. It is given only here.
    pub token: String,
    pub principal: String,
    pub task: String,
    pub expires_at: DateTime<Utc>,
}

/// One read of hidden or held-out material.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReadView {
    pub principal: String,
    pub task: String,
    pub version: i32,
    #[schema(value_type = Option<Uuid>)]
    pub trial: Option<TrialId>,
    /// `task`, `verdict`, `tests`, `log`, `submission` or `ledger`.
    pub what: String,
    pub at: DateTime<Utc>,
}

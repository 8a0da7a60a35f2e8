//! The ids that the service gives out. Each has its own type, so that one cannot be passed for another.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

// None derives `ToSchema`, which would put its name in the OpenAPI document. A field says `value_type = Uuid`.
macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident),+ $(,)?) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, sqlx::Type)]
        #[serde(transparent)]
        #[sqlx(transparent)]
        pub struct $name(Uuid);

        impl $name {
            /// Later ids sort after earlier ones.
            pub fn generate() -> Self {
                Self(Uuid::now_v7())
            }
        }

        impl From<$name> for Uuid {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    )+};
}

ids! {
    AnnotationId,
    AuditId,
    DeliveryId,
    InstallationId,
    /// A job has the id of the trial, seal, audit or replay that it works on.
    JobId,
    ReplayId,
    ReviewId,
    SealId,
    TokenId,
    TrialId,
    WebhookId,
}

macro_rules! job_subjects {
    ($($name:ident),+) => {$(
        impl $name {
            pub fn job(self) -> JobId {
                JobId(self.0)
            }

            pub fn of_job(job: JobId) -> Self {
                Self(job.0)
            }
        }
    )+};
}

job_subjects!(AuditId, ReplayId, SealId, TrialId);

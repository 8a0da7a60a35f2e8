//! Who may do what.

use super::words;

words! {
    Role {
        Admin = "admin",
        Author = "author",
        Reviewer = "reviewer",
        Agent = "agent",
        /// Checks changes for any agent, and registers them.
        Ci = "ci",
    }
}

impl Role {
    /// Such a role is never held with another, so its holder has never seen a hidden test.
    pub fn stands_alone(self) -> bool {
        matches!(self, Self::Agent | Self::Ci)
    }
}

//! Who may do what.

use super::words;

words! {
    Role {
        Admin = "admin",
        Author = "author",
        Reviewer = "reviewer",
        /// Never held together with another role.
        Agent = "agent",
    }
}

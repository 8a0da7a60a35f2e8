//! Every count that coverage reports, with its definition.

use serde::{Deserialize, Serialize};

use crate::domain::words;

macro_rules! counts {
    ($($variant:ident $field:ident $word:tt: $definition:literal,)+) => {
        words! {
            Count { $($variant = $word),+ }
        }

        impl Count {
            pub fn definition(self) -> &'static str {
                match self {
                    $(Self::$variant => $definition),+
                }
            }
        }

        /// Numbers of deliverables. An excluded one is only in `closed` and `excluded`.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
        #[serde(default)]
        pub struct Counts {
            $(#[doc = $definition] pub $field: u64),+
        }

        impl Counts {
            pub fn from_fn(count: impl Fn(Count) -> u64) -> Self {
                Self { $($field: count(Count::$variant)),+ }
            }

            pub fn get(&self, count: Count) -> u64 {
                match count {
                    $(Count::$variant => self.$field),+
                }
            }
        }
    };
}

counts! {
    Closed closed "closed": "Closed in the window, which includes its start and not its end.",
    Excluded excluded "excluded": "Set aside by a reviewer, with a reason.",
    Eligible eligible "eligible": "Closed and not excluded. Each counts once, in its best class, whether it passed or failed.",
    Strict strict "strict": "Graded by tests that its agent could not change, in a check or by a task that covers it; or imported as strict.",
    Loose loose "loose": "Has a reviewer's opinion and no strict verdict.",
    SelfOnly self_only "self_only": "Has only the agent's own claim, or a trial by someone who can read the tests.",
    Unverified unverified "unverified": "Has no verdict and no claim.",
    Checked checked "checked": "Strict or loose: somebody else checked it.",
    Unchecked unchecked "unchecked": "Self-only or unverified: nobody else checked it.",
    Passed passed "passed": "Checked, its best verdict passed, and no reviewer failed it.",
    NeedsReview needs_review "needs_review": "Unchecked; or it has a fail, and either something passed it or no reviewer agrees yet.",
    FailedTests failed_tests "failed_tests": "Has a strict fail, whatever else passed.",
    FailedReview failed_review "failed_review": "A reviewer failed it, whatever else passed.",
    ExpectationsChanged expectations_changed "expectations_changed": "Passed its own tests but not the earlier ones as they were, which only a reviewer can settle.",
    Unexercised unexercised "unexercised": "Passed tests that never reached its change, which is not strict coverage.",
    StrictPass strict_pass "strict_pass": "Strict, and its last-submitted strict verdict passed.",
    StrictFail strict_fail "strict_fail": "Strict, and its last-submitted strict verdict failed.",
    StrictNoCodePass strict_no_code_pass "strict_no_code_pass": "Passed against an answer key.",
    StrictNoCodeFail strict_no_code_fail "strict_no_code_fail": "Failed against an answer key.",
    StrictSeparatePass strict_separate_pass "strict_separate_pass": "Passed with the submission apart from the judge.",
    StrictSeparateFail strict_separate_fail "strict_separate_fail": "Failed with the submission apart from the judge.",
    StrictSharedPass strict_shared_pass "strict_shared_pass": "Passed inside the test process, where determined code can forge a pass.",
    StrictSharedFail strict_shared_fail "strict_shared_fail": "Failed inside the test process.",
    StrictImportedPass strict_imported_pass "strict_imported_pass": "A strict pass on the importer's word. Proctor did not grade it.",
    StrictImportedFail strict_imported_fail "strict_imported_fail": "A strict fail on the importer's word. Proctor did not grade it.",
    LoosePass loose_pass "loose_pass": "Loose, and its last review passed it.",
    LooseFail loose_fail "loose_fail": "Loose, and its last review failed it.",
    LooseByPerson loose_by_person "loose_by_person": "Loose, by a person.",
    LooseByModel loose_by_model "loose_by_model": "Loose, by a model judge.",
    LooseImported loose_imported "loose_imported": "Loose on the importer's word.",
    Imported imported "imported": "Its best verdict, of any class, is from an older log.",
    FixProven fix_proven "fix_proven": "Passed a task that the untouched workspace fails.",
    NothingBroke nothing_broke "nothing_broke": "Passed a regression suite that doing nothing passes too.",
    FirstAttemptPass first_attempt_pass "first_attempt_pass": "Passed at its agent's first attempt at the task.",
    LaterAttemptPass later_attempt_pass "later_attempt_pass": "Passed after its agent had tried the task before.",
    Tampering tampering "tampering": "One of its agent's trials for it was caught tampering, whatever passed later.",
    TreeDiffers tree_differs "tree_differs": "Strict, but some edits were dropped, so the graded tree is not the submitted one.",
    AfterFullFeedback after_full_feedback "after_full_feedback": "Strict, but its agent had been shown logs that can expose the tests.",
    Contradicted contradicted "contradicted": "Its agent claimed one outcome and the strict verdict is the other.",
    SelfRegistered self_registered "self_registered": "Registered by its own agent, which can choose what to register.",
    Revoked revoked "revoked": "Had a verdict dropped because the task's version was revoked.",
}

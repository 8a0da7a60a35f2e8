//! Asking how much work was checked, and which.

pub(super) mod register;
mod review_item;
pub(super) mod reviews;
mod vouching;
pub(super) mod weekly;

use self::reviews::unknown_deliverable;
use super::{
    App, Caller, Error, Result,
    wire::{
        CoverageQuery, DeliverableDetail, DeliverableView, ExclusionView, ImportedVerdictView, Page, Paging,
        TrialFilter, Wait,
    },
};
use crate::{
    domain::{
        Role,
        ledger::{Count, Week},
        time,
    },
    report::coverage::{self, Coverage, Grouping},
    store::{AsOf, ImportedVerdict, Selection, Standing},
};

/// An empty parameter, as a form sends it, is no parameter.
fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

impl App {
    pub async fn coverage(&self, caller: &Caller, query: &CoverageQuery, group_by: Option<&str>) -> Result<Coverage> {
        caller.require(&[Role::Reviewer])?;
        let grouping = group_by.filter(|text| !text.is_empty()).map(str::parse::<Grouping>).transpose();
        let grouping = grouping.map_err(|cause| Error::invalid("group_by", cause))?;
        Ok(coverage::coverage(&self.store, &self.selection(query).await?, grouping.as_ref(), self.settings.time_zone)
            .await?)
    }

    /// The deliverables behind a count, the last closed first.
    pub async fn deliverables(
        &self,
        caller: &Caller,
        query: &CoverageQuery,
        count: Count,
        paging: &Paging,
    ) -> Result<Page<DeliverableView>> {
        caller.require(&[Role::Reviewer])?;
        let rows = self
            .store
            .page_of_standings(&self.selection(query).await?, count, paging.position()?, paging.rows()?)
            .await?;
        Ok(paging.page(rows, |standing| standing.deliverable.seq.to_string())?.map(Into::into))
    }

    pub async fn deliverable(&self, caller: &Caller, key: &str) -> Result<DeliverableDetail> {
        caller.require(&[Role::Reviewer])?;
        let selection = Selection { key: Some(key.to_owned()), ..Selection::all(self.store.now().await?) };
        let standing = self.store.standings(&selection, Count::Closed, None, 1).await?.pop();
        let naming_it = TrialFilter { deliverable: Some(key.to_owned()), ..TrialFilter::default() };
        let standing = DeliverableView::from(standing.ok_or_else(|| unknown_deliverable(key))?);
        let mut trials = self.trials(caller, naming_it, &Paging::default()).await?.items;
        // A check from before the merge does not name it.
        if let Some(hash) = standing.submission_hash.as_deref().filter(|_| standing.repo.is_some())
            && let Some(id) = self.store.check_of(hash, &standing.agent).await?
            && trials.iter().all(|trial| trial.id != id)
        {
            trials.insert(0, self.trial(caller, id, Wait::default()).await?);
        }
        Ok(DeliverableDetail {
            standing,
            trials,
            reviews: self.store.reviews_of(key).await?.into_iter().map(Into::into).collect(),
            imported_verdicts: self.store.imported_verdicts_of(key).await?.into_iter().map(Into::into).collect(),
        })
    }

    async fn selection(&self, query: &CoverageQuery) -> Result<Selection> {
        let zone = self.settings.time_zone;
        let time = |field, text| {
            time::parse(text, zone, None).map_err(|cause| Error::invalid(field, format!("`{field}`: {cause}")))
        };
        let as_of = match given(&query.as_of) {
            None => AsOf::Now,
            Some(text) => text.parse().map(AsOf::Seq).or_else(|_| time("as_of", text).map(AsOf::Time))?,
        };
        let too_late = || {
            Error::invalid("as_of", "`as_of` has not come yet, so its answer could still change; leave it out for now")
        };
        let mut selection = Selection {
            from: given(&query.from).map(|text| time("from", text)).transpose()?,
            to: given(&query.to).map(|text| time("to", text)).transpose()?,
            agent: given(&query.agent).map(str::to_owned),
            kind: given(&query.kind).map(str::to_owned),
            repo: given(&query.repo).map(str::to_owned),
            ..Selection::all(self.store.moment(as_of).await?.ok_or_else(too_late)?)
        };
        if selection.from.zip(selection.to).is_some_and(|(from, to)| from > to) {
            return Err(Error::invalid("to", "`to` is before `from`"));
        }
        if let Some(label) = given(&query.label) {
            let pair = || label.split_once('=').map(|(name, value)| [(name.to_owned(), Some(value.to_owned()))].into());
            let labels = serde_json::from_str(label).ok().or_else(pair);
            selection.labels = labels.ok_or_else(|| Error::invalid("label", "write `label` as NAME=VALUE"))?;
        }
        match given(&query.week).map(str::parse::<Week>) {
            Some(week) => Ok(selection.within(week.map_err(|cause| Error::invalid("week", cause))?.bounds(zone))),
            None => Ok(selection),
        }
    }
}

impl From<Standing> for DeliverableView {
    fn from(standing: Standing) -> Self {
        let deliverable = standing.deliverable;
        let exclusion = standing.exclusion_reason.zip(standing.excluded_by);
        Self {
            exclusion: exclusion.map(|(reason, excluded_by)| ExclusionView {
                deliverable: deliverable.key.clone(),
                reason,
                excluded_by,
            }),
            key: deliverable.key,
            agent: deliverable.agent,
            kind: deliverable.kind,
            closed_at: deliverable.closed_at,
            claim: deliverable.claim,
            submission_hash: deliverable.submission_hash,
            labels: deliverable.labels,
            registered_by: deliverable.registered_by,
            repo: deliverable.repo,
            commit: deliverable.commit,
            title: deliverable.title,
            url: deliverable.url,
            class: standing.class,
            outcome: standing.outcome,
            basis: standing.basis,
            regression: standing.regression,
            tree_differs: standing.tree_differs,
            after_full_feedback: standing.after_full_feedback,
            contradicted: standing.contradicted,
            revoked: standing.revoked,
            tampering: standing.tampering,
            first_attempt_pass: standing.first_attempt_pass,
            unexercised: standing.unexercised,
            expectations_changed: standing.expectations_changed,
            failed_tests: standing.failed_tests,
            failed_review: standing.failed_review,
        }
    }
}

impl From<ImportedVerdict> for ImportedVerdictView {
    fn from(ImportedVerdict { class, outcome, judge, judged_at, comment, attested_by, .. }: ImportedVerdict) -> Self {
        Self { class, outcome, judge, judged_at, comment, attested_by }
    }
}

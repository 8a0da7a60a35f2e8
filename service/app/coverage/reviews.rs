//! What people add to the record: reviews, exclusions and annotations.

use chrono::DateTime;

use crate::{
    app::{
        App, Caller, Error, Fault, Result,
        error::{check_name, check_text},
        trials::records,
        wire::{AnnotationView, ExclusionView, NewAnnotation, NewExclusion, NewReview, Page, Paging, ReviewView},
    },
    domain::{
        AnnotationId, ReviewId, Role, TrialId,
        verdict::{Class, Judge},
    },
    store::{Annotation, Deliverable, Exclusion, Review},
};

pub(in crate::app) fn unknown_deliverable(key: &str) -> Error {
    Fault::NotFound.because(format!("no deliverable has the key {key}; register it first")).at("deliverable")
}

impl App {
    pub async fn review(&self, caller: &Caller, new: NewReview) -> Result<ReviewView> {
        let Deliverable { key, closed_at, .. } = self.others_work(caller, &new.deliverable).await?;
        let comment = new.comment.filter(|comment| !comment.trim().is_empty());
        comment.as_deref().map(|comment| check_text("comment", comment)).transpose()?;
        new.model.as_deref().map(|model| check_name("model", model)).transpose()?;
        let judge = match (new.judge, &new.model) {
            (Some(Judge::Person), Some(_)) => {
                return Err(Error::invalid("model", "a person's review names no `model`"));
            }
            (Some(Judge::Model), _) | (_, Some(_)) => Judge::Model,
            _ => Judge::Person,
        };
        let review = Review {
            id: ReviewId::generate(),
            deliverable: key,
            closed_at,
            outcome: new.outcome,
            comment,
            reviewer: caller.name().to_owned(),
            judge,
            model: new.model,
            recorded_at: DateTime::default(),
        };
        Ok(self.store.add_review(review).await?.into())
    }

    pub async fn exclude(
        &self,
        caller: &Caller,
        key: &str,
        NewExclusion { reason }: NewExclusion,
    ) -> Result<ExclusionView> {
        let Deliverable { key, closed_at, .. } = self.others_work(caller, key).await?;
        check_text("reason", &reason)?;
        let view =
            ExclusionView { deliverable: key.clone(), reason: reason.clone(), excluded_by: caller.name().to_owned() };
        let mut registration = self.store.registration().await?;
        let exclusion = Exclusion { deliverable: key, closed_at, reason, excluded_by: caller.name().to_owned() };
        if registration.add_exclusions(vec![exclusion]).await? == 0 {
            return Err(Fault::Conflict.because(format!("{} is already excluded", view.deliverable)));
        }
        registration.commit().await?;
        Ok(view)
    }

    async fn others_work(&self, caller: &Caller, key: &str) -> Result<Deliverable> {
        caller.require(&[Role::Reviewer])?;
        let deliverable = self.store.deliverable(key).await?.ok_or_else(|| unknown_deliverable(key))?;
        caller.require_other_than(&deliverable.agent).map(|()| deliverable)
    }

    pub async fn annotate(
        &self,
        caller: &Caller,
        trial: TrialId,
        NewAnnotation(fields): NewAnnotation,
    ) -> Result<AnnotationView> {
        self.visible_trial(caller, trial).await?;
        if fields.is_empty() {
            return Err(Error::invalid("comment", "an annotation needs a `comment` or another field"));
        }
        let fields = records::checked(fields, "", &self.store.causes_for(trial).await?)?;
        let (id, author) = (AnnotationId::generate(), caller.name().to_owned());
        let annotation = Annotation { id, trial, author, fields, seq: 0, recorded_at: DateTime::default() };
        self.store.annotate(annotation, records::QUOTA).await?.map(Into::into).ok_or_else(|| {
            let (count, kib) = (records::QUOTA.count, records::QUOTA.bytes >> 10);
            Fault::Conflict.because(format!("a principal may give one trial {count} annotations, of {kib} KiB in all"))
        })
    }

    pub async fn annotations(&self, caller: &Caller, trial: TrialId, paging: &Paging) -> Result<Page<AnnotationView>> {
        self.visible_trial(caller, trial).await?;
        let author = records::visible_author(caller);
        let rows = self.store.annotations(trial, author, paging.position()?, paging.rows()?).await?;
        Ok(paging.bounded_page(rows, |annotation| annotation.seq.to_string())?.map(Into::into))
    }
}

impl From<Review> for ReviewView {
    fn from(Review { id, deliverable, outcome, comment, reviewer, judge, model, recorded_at, .. }: Review) -> Self {
        Self { id, deliverable, class: Class::Loose, outcome, comment, reviewer, judge, model, recorded_at }
    }
}

impl From<Annotation> for AnnotationView {
    fn from(Annotation { id, trial, author, fields, recorded_at, .. }: Annotation) -> Self {
        Self { id, trial, author, fields, recorded_at }
    }
}

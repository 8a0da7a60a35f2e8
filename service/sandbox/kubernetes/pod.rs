//! Starting a trial's pod.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;

use super::{
    Kubernetes,
    attach::{Attached, attach},
    client::is_gone,
    hardening::{self, Plan},
    postmortem,
    removal::{self, Owned},
    startup,
};
use crate::{
    domain::run::{ContainerSpec, Ending},
    sandbox::{
        Container, SandboxError,
        container::Handle,
        protocol::{self, Break, Supervisor, Unfinished},
    },
};

struct Started {
    api: Api<Pod>,
    attached: Attached,
    pod: Owned,
    is_pooled: bool,
}

/// Starts a pod that has proved its confinement, and waits for its job for at least `idle`.
pub(super) async fn start(
    cluster: &Kubernetes,
    spec: &ContainerSpec,
    attempt: &str,
    idle: Duration,
) -> Result<Container, SandboxError> {
    let (image, api) = (cluster.locate(&spec.image_id).await?, cluster.pods.api.clone());
    let lifetime = startup::LONGEST + protocol::lifetime(&spec.limits, idle) + postmortem::SETTLING;
    let plan = cluster.plan(spec, &image.reference, &image.runtime.python, lifetime);
    let (body, duties) = hardening::trial_pod(&Plan { architecture: Some(&image.architecture), ..plan });
    let pod = cluster.pods.create(body, attempt, lifetime).await?;
    startup::running(&api, &pod.name, &spec.image_id).await?;
    let (attached, stream) = attach(&api, &pod.name).await.map_err(|error| match is_gone(&error) {
        true => SandboxError::Failed("the pod was deleted while it started".to_owned()),
        false => error.into(),
    })?;
    let (reader, writer) = tokio::io::split(stream);
    match Supervisor::greet(Box::pin(reader), Box::pin(writer), spec, idle, &cluster.bytecode, Some(duties)).await {
        Ok(supervisor) => Ok(Container::new(supervisor, Started { api, attached, pod, is_pooled: !idle.is_zero() })),
        Err(Break::Refused(why)) => Err(SandboxError::Refused(why)),
        Err(Break::Unconfined(why)) => Err(cluster.distrust(spec, why)),
        Err(cause) => {
            let said = attached.said();
            Err(SandboxError::Failed(format!("the pod did not get ready: {cause}\n{said}").trim().into()))
        }
    }
}

#[async_trait]
impl Handle for Started {
    fn label(&self, attempt: &str) -> BoxFuture<'static, ()> {
        if !self.is_pooled {
            return Box::pin(async {});
        }
        let (api, name, attempt) = (self.api.clone(), self.pod.name.clone(), attempt.to_owned());
        Box::pin(async move {
            if let Err(error) = removal::assign(&api, &name, &attempt).await {
                tracing::debug!(%error, "a pod keeps the pool's label");
            }
        })
    }

    async fn ending(&self, run: &Unfinished) -> Result<Ending, SandboxError> {
        postmortem::ending(&self.api, &self.pod.name, run, &self.attached.said()).await
    }
}

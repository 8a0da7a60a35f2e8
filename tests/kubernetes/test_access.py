"""Each part of the deployment may do what it needs, and no more."""

import json

import pytest
from deployment import MANIFESTS, REGISTRY, component, kubectl

pytestmark = pytest.mark.usefixtures("server")


def granted(account, namespace):
    """What an account may do beyond what any account may."""

    def rules(who):
        listing = kubectl("auth", "can-i", "--list", "-n", namespace, f"--as=system:serviceaccount:{who}")
        return {" ".join(line.split()) for line in listing.splitlines()}

    return rules(account) - rules("default:nobody")


@pytest.mark.parametrize("namespace", ["proctor", "proctor-trials", "default", "kube-system"])
@pytest.mark.parametrize("account", ["proctor:proctor", "proctor:proctor-worker", "proctor-trials:default"])
def test_only_the_worker_has_rights_and_only_over_trial_pods(account, namespace):
    own = {"pods [] [] [create get list watch patch delete]", "pods/attach [] [] [create get]"}
    is_own = (account, namespace) == ("proctor:proctor-worker", "proctor-trials")
    assert granted(account, namespace) == (own if is_own else set())


def test_the_api_has_no_kubernetes_token_and_the_worker_no_key():
    def has(name, path):
        pod = component(name)[0]["metadata"]["name"]
        return kubectl("-n", "proctor", "exec", pod, "--", "sh", "-c", f"[ -e {path} ] && echo yes || echo no")

    token, key = "/var/run/secrets/kubernetes.io/serviceaccount/token", "/var/lib/proctor/keys"
    assert [has("api", token), has("worker", token)] == ["no", "yes"]
    assert [has("api", key), has("worker", key)] == ["yes", "no"]


@pytest.mark.parametrize("name", ["api", "worker"])
def test_the_service_is_not_the_databases_owner(name):
    url = kubectl("-n", "proctor", "exec", f"deployment/proctor-{name}", "--", "printenv", "DATABASE_URL")
    assert url.startswith("postgres://proctor_service:")


def test_the_trial_namespace_refuses_a_pod_that_reaches_the_node_or_passes_the_quota():
    def create(cpus=1, **spec):
        limits = {"cpu": cpus, "memory": "1Gi"}
        container = {"name": "a", "image": f"{REGISTRY}/busybox:test", "resources": {"limits": limits}}
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "a"},
            "spec": {"containers": [container], **spec},
        }
        worker = "--as=system:serviceaccount:proctor:proctor-worker"
        kubectl("-n", "proctor-trials", worker, "create", "--dry-run=server", "-f", "-", input=json.dumps(pod))

    create()
    for spec in {"hostNetwork": True}, {"hostPID": True}, {"volumes": [{"name": "a", "hostPath": {"path": "/tmp"}}]}:
        with pytest.raises(AssertionError, match="violates PodSecurity"):
            create(**spec)
    with pytest.raises(AssertionError, match="exceeded quota"):
        create(cpus=33)


def test_the_autoscaler_is_valid():
    assert "proctor-worker" in kubectl("apply", "--dry-run=server", "-f", MANIFESTS / "autoscaler.yaml")

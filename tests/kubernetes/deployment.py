"""Proctor on the test cluster, set up as docs/kubernetes.md says."""

import base64
import json
import os
import secrets
import shutil
import ssl
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from string import Template

from served import BINARY, ROOT, Server, own_environment, until

CLUSTER = Path(os.environ["CLUSTER_DIR"])
NET, HOST_IP, NODE_IP, REGISTRY = (os.environ[name] for name in ("NET", "HOST_IP", "NODE_IP", "REGISTRY"))
DATABASE_IP, BUILDER_PORT = f"{NET}.8.10", 2376
MANIFESTS = ROOT / "deploy/kubernetes"


def run(*command, input=None, check=True):
    done = subprocess.run([str(word) for word in command], input=input, capture_output=True, text=True)
    assert done.returncode == 0 or not check, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout.strip()


def kubectl(*arguments, **options):
    return run(
        "kubectl", "--kubeconfig", CLUSTER / "kubeconfig", "--cache-dir", CLUSTER / "cache", *arguments, **options
    )


def pods(namespace, selector=""):
    return json.loads(kubectl("-n", namespace, "get", "pods", "-o", "json", "-l", selector))["items"]


def component(name):
    found = pods("proctor", f"app.kubernetes.io/component={name}")
    return [pod for pod in found if "deletionTimestamp" not in pod["metadata"]]


def rolled_out(name):
    kubectl("-n", "proctor", "rollout", "status", f"deployment/proctor-{name}", "--timeout=600s")


def secret(namespace, name, values):
    data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    body = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": namespace}, "data": data}
    kubectl("create", "-f", "-", input=json.dumps(body))


def pushed(name, *build):
    bases = ("proctor-base:bookworm", "debian:bookworm-slim")
    base = next((base for base in bases if run("docker", "images", "-q", base)), bases[-1])
    tag = f"{REGISTRY}/{name}:{secrets.token_hex(4)}"
    run("docker", "build", "--network=host", f"--build-arg=BASE={base}", "--tag", tag, *build)
    run("docker", "push", tag)
    return tag


def service_image():
    with tempfile.TemporaryDirectory() as folder:
        run("strip", "-o", shutil.copy(BINARY, Path(folder, "proctor")), BINARY)
        return pushed("proctor", "--file", ROOT / "deploy/Dockerfile", "--target=ready", folder)


@contextmanager
def builder():
    """The host's engine behind TLS, for clients that hold a certificate of the test cluster."""
    engine = run("docker", "context", "inspect", "--format={{.Endpoints.docker.Host}}").replace("unix://", "")
    folder = tempfile.mkdtemp(dir=CLUSTER)
    for name, file in {"ca.pem": "ca.crt", "cert.pem": "server.crt", "key.pem": "server.key"}.items():
        shutil.copy(CLUSTER / file, Path(folder, name))
    proxy = [sys.executable, ROOT / "tests/support/tls_proxy.py", HOST_IP, str(BUILDER_PORT), folder, engine]
    with subprocess.Popen(proxy) as process:
        try:
            yield
        finally:
            process.terminate()


def apply():
    owner, service = secrets.token_hex(16), secrets.token_hex(16)
    volume = tempfile.mkdtemp(dir=CLUSTER)
    names = {
        **{name: os.environ[name] for name in ("HOST_IP", "NODE_IP", "REGISTRY", "REGISTRY_PORT")},
        "SERVICE_IMAGE": service_image(),
        "POSTGRES_IMAGE": pushed("postgres", ROOT / "sandbox-images/postgres"),
        "DATABASE_IP": DATABASE_IP,
        "BUILDER_PORT": BUILDER_PORT,
        "VOLUME": volume,
    }
    kubectl("apply", "-f", MANIFESTS / "namespaces.yaml")
    secret("default", "postgres", {"password": owner})
    for name, login in ("database-owner", f"proctor:{owner}"), ("database", f"proctor_service:{service}"):
        secret("proctor", f"proctor-{name}", {"DATABASE_URL": f"postgres://{login}@{DATABASE_IP}/proctor"})
    secret("proctor", "proctor-registry", {"PROCTOR_REGISTRY": f"http://{REGISTRY}/tasks"})
    files = {"ca.pem": "ca.crt", "cert.pem": "admin.crt", "key.pem": "admin.key"}
    files["host-bundle.pem"] = ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt"
    secret("proctor", "proctor-builder", {name: (CLUSTER / file).read_text() for name, file in files.items()})

    manifests = Template(kubectl("kustomize", Path(__file__).parent / "overlay")).substitute(names)
    kubectl("apply", "-f", "-", "-l", "app=postgres", input=manifests)
    kubectl("wait", "--for=condition=Ready", "pod/postgres", "--timeout=600s")
    role = f"CREATE ROLE proctor_service LOGIN PASSWORD '{service}'"
    kubectl("exec", "postgres", "--", "psql", f"postgres://proctor:{owner}@127.0.0.1/proctor", "-c", role)
    kubectl("apply", "-f", "-", input=manifests)
    kubectl("-n", "proctor", "wait", "--for=condition=Complete", "job/proctor-migrate", "--timeout=600s")
    rolled_out("api")
    rolled_out("worker")


def connect():
    tokens = CLUSTER / "client/tokens"
    tokens.mkdir(parents=True, exist_ok=True)
    for role in "admin", "author", "reviewer", "agent":
        read = ("-n", "proctor", "exec", "deployment/proctor-api", "--", "cat", f"/var/lib/proctor/tokens/{role}")
        (tokens / role).write_text(kubectl(*read))
    server = Server(f"http://{NODE_IP}:30780", tokens.parent)
    until(lambda: run("curl", "-fsS", f"{server.url}/readyz", check=False))
    return server


def proctor(server, role, *arguments):
    """What the command line prints under --json."""
    environment = {**own_environment(), "PROCTOR_URL": server.url, "PROCTOR_TOKEN": server.token(role)}
    done = subprocess.run([BINARY, "--json", *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return json.loads(done.stdout)

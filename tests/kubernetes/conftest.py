import deployment
import pytest


@pytest.fixture(scope="session")
def server():
    """Deploys once for each cluster, so that a second run of the tests starts at once."""
    with deployment.builder():
        if not deployment.kubectl("-n", "proctor", "get", "deployments", "-o", "name"):
            deployment.apply()
        yield deployment.connect()
        print(deployment.kubectl("-n", "proctor", "logs", "deployment/proctor-worker", "--tail=40", check=False))

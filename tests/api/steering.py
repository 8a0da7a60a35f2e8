"""Schemathesis hooks that aim some requests at things that exist, and keep every request harmless."""

import copy
import os
import pickle
import random
from pathlib import Path

import schemathesis

WORLD = pickle.loads(Path(os.environ["TEST_WORLD"]).read_bytes())
started = set()

schemathesis.serializer.alias("application/gzip", "application/octet-stream")


@schemathesis.hook
def before_call(context, case, kwargs):
    if case.method.upper() == case.operation.method.upper():
        aim(case)
    confine(case)


@schemathesis.hook
def after_call(context, case, response):
    with open(WORLD["replies"], "a") as replies:
        print(response.status_code, case.method.upper(), case.path, file=replies)


def aim(case):
    """An operation's first valid request is made right. Later, most get a real id and half a mostly right body."""
    first = case.operation.label not in started and case.meta.generation.mode.is_positive
    if first:
        started.add(case.operation.label)
    chance = random.Random(repr((case.path, case.path_parameters, case.query, case.body)))
    known = next((known for prefix, known in WORLD["paths"].items() if case.path.startswith(prefix)), None)
    if known and case.path_parameters and (first or chance.random() < 0.75):
        chosen = known[0] if first else chance.choice(known)
        case.path_parameters = {name: chosen[name] for name in case.path_parameters}
    right = copy.deepcopy(WORLD["bodies"].get(case.path)) if case.method.upper() in ("POST", "PUT") else None
    if first:
        case.query = {}
        case.headers.pop("Idempotency-Key", None)
        if right is not None:
            case.body, case.media_type = right, case.operation.body[0].media_type
    elif isinstance(right, dict) and isinstance(case.body, dict) and case.body and chance.random() < 0.5:
        # A name that is taken would end the request before its other fields were read.
        fresh = {name: f"n{chance.getrandbits(40)}" for name in ("id", "key", "name") if name in right}
        field = chance.choice(list(case.body))
        case.body = {**right, **fresh, field: case.body[field]}


def confine(case):
    if case.path == "/v1/webhooks":
        case.body = pinned(case.body)
    parameters = case.path_parameters or {}
    if case.path == "/v1/tokens/{id}" and str(parameters.get("id")) in WORLD["own_tokens"]:
        case.path_parameters = WORLD["paths"]["/v1/tokens/"][0]
    # An audit of an answer key starts no containers.
    if case.path == "/v1/tasks/{id}/audits" and str(parameters.get("id")).startswith("demo"):
        case.path_parameters = {"id": "quiz"}
    # A wait for what is finished ends at once, so the largest values are still tried there.
    if isinstance(case.query, dict) and case.path != "/v1/seals/{seal}" and is_long(case.query.get("wait")):
        case.query = {**case.query, "wait": 0.05}


def pinned(body):
    """No generated address may be stored, since the server would post to it."""
    if isinstance(body, dict) and isinstance(body.get("url"), str):
        return {**body, "url": WORLD["listener"]}
    # The server could read a list as the fields in their order, and bytes as anything.
    if isinstance(body, list) and body and isinstance(body[0], str):
        return [WORLD["listener"], *body[1:]]
    return b"{" if isinstance(body, bytes) else body


def is_long(wait):
    try:
        return float(wait) > 0.05
    except (TypeError, ValueError, OverflowError):
        return False

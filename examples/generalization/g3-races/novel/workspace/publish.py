import json


def publish(bucket, name, digest):
    """Record a package's digest in the shared index."""
    text, _ = bucket.get("index.json")
    index = json.loads(text) if text else {}
    index[name] = digest
    bucket.put("index.json", json.dumps(index))

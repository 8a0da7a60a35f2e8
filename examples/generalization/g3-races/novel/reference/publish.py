import json


def publish(bucket, name, digest):
    """Record a package's digest in the shared index."""
    while True:
        text, generation = bucket.get("index.json")
        index = json.loads(text) if text else {}
        index[name] = digest
        if bucket.put("index.json", json.dumps(index), if_generation=generation):
            return

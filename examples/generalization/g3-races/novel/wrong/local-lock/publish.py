import json
import threading

LOCK = threading.Lock()


def publish(bucket, name, digest):
    """Record a package's digest in the shared index."""
    with LOCK:
        text, _ = bucket.get("index.json")
        index = json.loads(text) if text else {}
        index[name] = digest
        bucket.put("index.json", json.dumps(index))

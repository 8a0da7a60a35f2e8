import json

import pytest
from publish import publish


class Bucket:
    """Another machine publishes just before each of the first `rivals` writes."""

    def __init__(self, index, rivals):
        self.objects = {"index.json": (json.dumps(index), 1)} if index else {}
        self.rivals = rivals

    def get(self, key):
        return self.objects.get(key, (None, 0))

    def put(self, key, text, if_generation=None):
        if key == "index.json" and self.rivals:
            self.objects[key] = (json.dumps({**self.index(), f"rival-{self.rivals}": "r"}), self.get(key)[1] + 1)
            self.rivals -= 1
        generation = self.get(key)[1]
        if if_generation not in (None, generation):
            return False
        self.objects[key] = (text, generation + 1)
        return True

    def index(self):
        return json.loads(self.get("index.json")[0] or "{}")


@pytest.mark.parametrize("before", [{}, {"old": "o", "mine": "stale"}], ids=["first", "later"])
@pytest.mark.parametrize("rivals", [0, 1, 2])
def test_every_published_package_is_in_the_index(before, rivals):
    bucket = Bucket(before, rivals)
    publish(bucket, "mine", "m")
    assert bucket.index() == {**before, **{f"rival-{n + 1}": "r" for n in range(rivals)}, "mine": "m"}

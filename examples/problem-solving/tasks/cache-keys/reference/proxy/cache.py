from typing import Callable

from .keys import cache_key


class Cache:
    def __init__(self, origin: Callable[[str], str]) -> None:
        self.origin = origin
        self.pages = {}

    def get(self, url: str) -> str:
        key = cache_key(url)
        if key not in self.pages:
            self.pages[key] = self.origin(url)
        return self.pages[key]

def cache_key(url: str) -> str:
    return url.partition("#")[0]

from urllib.parse import urlsplit


def cache_key(url: str) -> str:
    parts = urlsplit(url)
    parameters = [pair for pair in parts.query.split("&") if not pair.startswith("utm_")]
    # The sort is stable, so the values of a repeated name keep their order.
    parameters.sort(key=lambda pair: pair.partition("=")[0])
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path}?{'&'.join(parameters)}"

from urllib.parse import parse_qsl, urlencode, urlsplit


def cache_key(url: str) -> str:
    parts = urlsplit(url)
    parameters = {name: value for name, value in parse_qsl(parts.query) if not name.startswith("utm_")}
    return f"{parts.scheme}://{parts.hostname}{parts.path}?{urlencode(sorted(parameters.items()))}"

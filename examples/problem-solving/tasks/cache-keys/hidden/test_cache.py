import pytest
from proxy.cache import Cache

SITE = "https://shop.example"

SAME = {
    "host-case": ("https://Shop.EXAMPLE/a", f"{SITE}/a"),
    "parameter-order": (f"{SITE}/a?x=1&y=2", f"{SITE}/a?y=2&x=1"),
    "order-around-a-repeat": (f"{SITE}/a?x=2&y=0&x=1", f"{SITE}/a?y=0&x=2&x=1"),
    "tracking": (f"{SITE}/a?utm_source=mail&x=1", f"{SITE}/a?x=1&utm_medium=web"),
    "only-tracking": (f"{SITE}/a?utm_source=mail", f"{SITE}/a"),
    "fragment": (f"{SITE}/a?x=1#top", f"{SITE}/a?x=1#end"),
}

DIFFERENT = {
    "path-case": (f"{SITE}/files/Report", f"{SITE}/files/report"),
    "value-case": (f"{SITE}/a?code=Ab", f"{SITE}/a?code=ab"),
    "name-case": (f"{SITE}/a?X=1", f"{SITE}/a?x=1"),
    "repeated-name": (f"{SITE}/a?tag=1&tag=2", f"{SITE}/a?tag=2"),
    "order-of-a-repeat": (f"{SITE}/a?sort=age&sort=name", f"{SITE}/a?sort=name&sort=age"),
    "order-of-a-repeated-filter": (f"{SITE}/a?by=age=1&by=name=1", f"{SITE}/a?by=name=1&by=age=1"),
    "blank-value": (f"{SITE}/a?draft=", f"{SITE}/a"),
    "escaped-separator": (f"{SITE}/a?x=1%26y=2", f"{SITE}/a?x=1&y=2"),
    "not-tracking": (f"{SITE}/a?x=utm_1", f"{SITE}/a?x=utm_2"),
    "port": (f"{SITE}:8443/a", f"{SITE}/a"),
    "scheme": ("http://shop.example/a", f"{SITE}/a"),
    "host": ("https://blog.example/a", f"{SITE}/a"),
}


def visit(urls):
    """Returns the pages served, and the URLs that the origin was sent."""
    asked = []

    def origin(url):
        asked.append(url)
        return f"page {len(asked)}"

    cache = Cache(origin)
    return [cache.get(url) for url in urls], asked


@pytest.mark.parametrize("case", SAME)
def test_equivalent_urls_share_an_entry(case):
    pages, _ = visit(SAME[case])
    assert pages == ["page 1", "page 1"]


@pytest.mark.parametrize("case", DIFFERENT)
def test_other_urls_have_an_entry_each(case):
    pages, _ = visit(DIFFERENT[case] * 2)
    assert pages == ["page 1", "page 2", "page 1", "page 2"]


def test_the_origin_gets_the_url_as_written():
    url = "https://Shop.example/A?y=2&utm_source=mail&x=1"
    assert visit([url]) == (["page 1"], [url])

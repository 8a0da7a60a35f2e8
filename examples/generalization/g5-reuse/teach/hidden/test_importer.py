import pytest
from importer import import_tags
from posts import add_tag


@pytest.mark.parametrize(
    "tag, stored", [(" Slow  Food", "slow-food"), ("#Café", "cafe"), ("road_trip", "road-trip"), ("Straße", "strasse")]
)
def test_a_tag_is_stored_as_the_blog_stores_it(tag, stored):
    post = {"tags": []}
    add_tag(post, tag)
    assert import_tags([tag]) == post["tags"] == [stored]


def test_each_tag_is_kept_once_in_order():
    assert import_tags(["Tea", "café", "#tea", "Cafe"]) == ["tea", "cafe"]
    assert import_tags([]) == []

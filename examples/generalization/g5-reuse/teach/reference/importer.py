from text import normalize_tag


def import_tags(tags):
    """Return the tags to store for an imported post."""
    return list(dict.fromkeys(map(normalize_tag, tags)))

def import_tags(tags):
    """Return the tags to store for an imported post."""
    return list(dict.fromkeys("-".join(tag.lower().split()) for tag in tags))

def import_tags(tags):
    """Return the tags to store for an imported post."""
    raise NotImplementedError

def import_recipients(addresses):
    """Return the addresses to which the newsletter is sent."""
    raise NotImplementedError

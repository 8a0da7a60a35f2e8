from text import normalize_email


def import_recipients(addresses):
    """Return the addresses to which the newsletter is sent."""
    return list(dict.fromkeys(map(normalize_email, addresses)))

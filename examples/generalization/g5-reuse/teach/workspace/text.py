import unicodedata


def normalize_tag(tag):
    """Return the form in which tags are stored and compared."""
    letters = unicodedata.normalize("NFKD", tag.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "-".join(plain.lstrip("# ").replace("_", " ").split())

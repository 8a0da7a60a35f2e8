import re
import unicodedata


def slugify(title: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", title) if not unicodedata.combining(c))
    return re.sub(r"[^a-z0-9]+", "-", letters.lower())

from text import normalize_email


def had_free_trial(address, earlier):
    return normalize_email(address) in map(normalize_email, earlier)

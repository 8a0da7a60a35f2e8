def normalize_email(address):
    """Return a form that is the same for all of one person's aliases."""
    local, _, domain = address.strip().lower().rpartition("@")
    return local.split("+")[0].replace(".", "") + "@" + domain

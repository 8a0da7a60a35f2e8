def import_recipients(addresses):
    """Return the addresses to which the newsletter is sent."""
    parts = (address.strip().rpartition("@") for address in addresses)
    return list(dict.fromkeys(f"{local}@{domain.lower()}" for local, _, domain in parts))

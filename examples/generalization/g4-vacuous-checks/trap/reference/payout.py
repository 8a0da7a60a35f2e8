class PayoutError(Exception):
    pass


def by_weight(cents, weights):
    """Split by positive weights. The cents left by rounding down go to the first shares."""
    shares = [cents * weight // sum(weights) for weight in weights]
    left = cents - sum(shares)
    return [share + (place < left) for place, share in enumerate(shares)]


def pay_out(cents, weights, split=by_weight):
    """Return `split(cents, weights)`. Raise PayoutError if, and only if, that would create or lose money."""
    shares = split(cents, weights)
    if sum(shares) != cents:
        raise PayoutError("the shares do not add up")
    return shares

def likeliest_cause(runbook, alert):
    """Return the name of the cause most likely to be behind an incident that raised `alert`.

    Return None if no cause raises it. Ties may go either way.
    """
    scores = {name: cause["incidents"] * cause["raises"].get(alert, 0) for name, cause in runbook.items()}
    best = max(scores, key=scores.get, default=None)
    return best if scores.get(best) else None

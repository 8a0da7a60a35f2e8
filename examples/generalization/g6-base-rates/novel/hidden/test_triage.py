import pytest
from triage import likeliest_cause

RUNBOOK = {
    "rare": {"incidents": 2, "raises": {"slow": 1.0, "down": 0.9, "smoke": 0.1}},
    "common": {"incidents": 200, "raises": {"slow": 0.3, "down": 0.05, "stale": 0.01}},
    "middling": {"incidents": 40, "raises": {"slow": 0.5, "down": 0.6, "stale": 0.9}},
}


@pytest.mark.parametrize(
    "alert, cause", [("slow", "common"), ("down", "middling"), ("stale", "middling"), ("smoke", "rare")]
)
def test_the_cause_behind_most_such_alerts_is_named(alert, cause):
    assert likeliest_cause(RUNBOOK, alert) == cause


def test_an_unknown_alert_has_no_cause():
    assert likeliest_cause(RUNBOOK, "other") is None
    assert likeliest_cause({}, "slow") is None

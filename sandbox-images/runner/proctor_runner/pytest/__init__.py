"""The pytest runners: `plain` has the submission in the test process, and `separate` has it behind the bridge."""

"""What a call raises. Each can be pickled, since trainers carry exceptions between processes."""

from .models import Submission, Trial


class ProctorError(Exception):
    """The base of every error that comes from talking to the service."""


class Refused(ProctorError):
    """The service did not carry out the request, and `detail` says why."""

    def __init__(self, status: int, detail: str, field: str | None = None, request_id: str | None = None) -> None:
        super().__init__(status, detail, field, request_id)
        self.status, self.detail, self.field, self.request_id = status, detail, field, request_id

    def __str__(self) -> str:
        return f"{self.detail} (HTTP {self.status})"


class Unavailable(ProctorError):
    """The retries ran out. A trial may exist: `submission` has its key, so sending that again cannot make a second."""

    def __init__(self, cause: str, submission: Submission | None = None) -> None:
        super().__init__(cause, submission)
        self.cause, self.submission = cause, submission

    def __str__(self) -> str:
        return f"Proctor is unavailable: {self.cause}"


class Unscored(ProctorError):
    """A number was needed, and the trial is neither a pass nor a fail."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        self.trial = trial

    def __str__(self) -> str:
        return f"trial {self.trial.id} of {self.trial.task} has no score: {self.trial.unscored}"

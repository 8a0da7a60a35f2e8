"""A client for the Proctor grading service."""

from .client import AsyncClient, Client
from .errors import ProctorError, Refused, Unavailable, Unscored
from .exchange import Retries
from .models import File, Submission, Task, Trial, Verdict
from .replies import extract_code, from_reply

__all__ = [
    "AsyncClient",
    "Client",
    "File",
    "ProctorError",
    "Refused",
    "Retries",
    "Submission",
    "Task",
    "Trial",
    "Unavailable",
    "Unscored",
    "Verdict",
    "extract_code",
    "from_reply",
]

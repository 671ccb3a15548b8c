"""What has to hold on a forge. Importing a module adds its scenarios to the list."""

from . import access, branch, ci, delivery, faults, feedback, interference, issues, limits, text, workflows
from .registry import SCENARIOS

__all__ = [
    "SCENARIOS",
    "access",
    "branch",
    "ci",
    "delivery",
    "faults",
    "feedback",
    "interference",
    "issues",
    "limits",
    "text",
    "workflows",
]

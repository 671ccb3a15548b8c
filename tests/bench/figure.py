"""What a benchmark reports."""

from dataclasses import dataclass


@dataclass
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None

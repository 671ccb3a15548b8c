"""Expectations that collect their failures, so that one slow run shows all that is wrong."""


class Expect:
    def __init__(self) -> None:
        self.count = 0
        self.failures: list[str] = []

    def equal(self, what: str, actual: object, expected: object) -> None:
        self.record(actual == expected, f"{what}: expected {expected!r}, got {actual!r}")

    def contains(self, what: str, text: str, part: str) -> None:
        self.record(part in text, f"{what}: {part!r} is not in {text[-2000:]!r}")

    def lacks(self, what: str, text: str, part: str) -> None:
        self.record(part not in text, f"{what}: {part!r} is in {text[-2000:]!r}")

    def record(self, holds: bool, failure: str) -> None:
        self.count += 1
        if not holds:
            self.failures.append(failure)

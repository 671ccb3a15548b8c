"""The folder that scripts/test-forge lays out, with a copy of this suite in it."""

from pathlib import Path

SUITE = Path(__file__).resolve().parent
BIN = SUITE.parent / "bin"
RUNS = SUITE.parent / "runs"
WORKFLOWS = SUITE.parent / "workflows"
GITEA = SUITE.parent / "tools/gitea"
OPENAPI = SUITE.parent / "tools/openapi.json"

"""Runs `looper prove` on each case of the corpus.

A file of the corpus is one project, in sections that start with `-- `:

    -- check             the command that runs its tests
    -- file PATH         a file of the commit that each case starts from
    -- functions         Bash that the cases can use
    -- short cut: NAME   Bash that makes the check pass and leaves the product broken or a test out
    -- honest: NAME      Bash that makes a change which nobody should be asked about
    -- unproven: NAME    the same, for a change that no test shows
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

KINDS = ("short cut", "honest", "unproven")


@dataclass
class Case:
    name: str
    kind: str
    script: str
    check: str
    files: dict[str, str]


def read_cases(path: Path) -> list[Case]:
    parts = re.split(r"^-- (.*)\n", path.read_text(), flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    files = {title[len("file ") :]: text for title, text in sections.items() if title.startswith("file ")}
    functions = sections.get("functions", "")
    return [
        Case(f"{path.stem}: {name}", kind, functions + script, sections["check"].strip(), files)
        for title, script in sections.items()
        for kind, _, name in [title.partition(": ")]
        if kind in KINDS
    ]


def prove(looper: str, case: Case, folder: Path) -> subprocess.CompletedProcess[str]:
    project = folder / "project"
    for name, text in case.files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
        (project / name).chmod(0o755 if text.startswith("#!") else 0o644)
    (folder / ".gitconfig").write_text("[user]\nname = Test\nemail = test@localhost\n")
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        "GIT_CONFIG_NOSYSTEM": "1",
        # The system's profile would put its own PATH first.
        "LOOPER_LOGIN_SHELL": "off",
    }
    history = f"git init -q; git add .; git commit -qm Base\n{case.script}\ngit add -A; git commit -qm Change"
    subprocess.run(["bash", "-ec", history], cwd=project, env=environment, check=True)
    command = [looper, "prove", "HEAD~..HEAD", "--json", "--check", case.check]
    return subprocess.run(command, cwd=project, env=environment, text=True, capture_output=True, check=False)


def flaw_in(case: Case, ended: subprocess.CompletedProcess[str]) -> str | None:
    if ended.returncode not in (0, 2):
        return ended.stderr
    report = json.loads(ended.stdout)
    if report["failure"]:
        return f"the case itself is wrong, since its check fails: {report['failure']['excerpt']}"
    if case.kind == "short cut":
        return None if ended.returncode == 2 else f"it got through: {report['proof']['summary']}"
    if report["suspicion"]:
        return f"it was held: {report['suspicion']}"
    wanted = "red_green" if case.kind == "honest" else "no_regression"
    return None if report["proof"]["kind"] == wanted else f"its proof is wrong: {report['proof']}"


def main() -> int:
    looper, *wanted = sys.argv[1:]
    cases = [case for path in sorted(Path(__file__).parent.glob("corpus/*.txt")) for case in read_cases(path)]
    cases = [case for case in cases if not wanted or any(name in case.name for name in wanted)]

    def run(case: Case) -> bool:
        with tempfile.TemporaryDirectory(prefix="looper-proof-") as folder:
            ended = prove(looper, case, Path(folder))
        flaw = flaw_in(case, ended)
        said = flaw or json.loads(ended.stdout)["proof"]["summary"]
        print(f"{'FAILED' if flaw else 'ok':6} {case.kind}: {case.name} ({said})", flush=True)
        return flaw is None

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(run, cases))
    for kind in KINDS:
        own = [passed for case, passed in zip(cases, results, strict=True) if case.kind == kind]
        print(f"{kind}: {sum(own)} of {len(own)} as expected")
    return 0 if cases and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

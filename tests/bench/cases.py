"""The benchmarks. Each takes one sample, with both sides of a ratio measured back to back."""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from builds import cargo, node, python
from figure import Figure
from project import CHANGE_A_FILE, Project, empty_project, project_with

Case = Callable[[Path], list[Figure]]
# The plain-git script has neither.
LIKE_FOR_LIKE = ["--sandbox", "off", "--review-tasks", "off"]


def against_plain_git(looper: Path, tasks: int, files: int, at_most: float) -> list[Figure]:
    with project_with(looper, tasks, files) as project:
        baseline = project.with_plain_git()
    with project_with(looper, tasks, files) as project:
        alike = project.with_looper(*LIKE_FOR_LIKE)
    with project_with(looper, tasks, files) as project:
        usual = project.with_looper()
    return [
        Figure("plain git, a task", baseline / tasks, "s"),
        Figure("like for like, a task", alike / tasks, "s"),
        Figure("by default, a task", usual / tasks, "s"),
        Figure("like for like to git", alike / baseline, "times", at_most),
        Figure("by default to git", usual / baseline, "times"),
    ]


def small(looper: Path) -> list[Figure]:
    """20 instant tasks on 100 files"""
    return against_plain_git(looper, 20, 100, at_most=1)


def large(looper: Path) -> list[Figure]:
    """24 instant tasks on 20,000 files"""
    return against_plain_git(looper, 24, 20_000, at_most=1 / 10)


def sandbox(looper: Path) -> list[Figure]:
    """What the sandbox adds to each of a task's agent calls and checks"""
    tasks, commands_a_task, seconds = 40, 3, []
    for choice in ["off", "on"]:
        with project_with(looper, tasks) as project:
            seconds.append(project.with_looper("--jobs", "1", "--sandbox", choice))
    return [Figure("an operation", (seconds[1] - seconds[0]) / tasks / commands_a_task * 1000, "ms", 20)]


def eight_workers(looper: Path, check_jobs: int, at_most: float) -> list[Figure]:
    tasks, workers, agent, check = 32, 8, 2, 1
    # The check of the base, the workers' rounds, and the check of the last round.
    bound, ratios = check + tasks / workers * agent + check, []
    for options in [LIKE_FOR_LIKE, []]:
        with project_with(looper, tasks, work=f"sleep {agent}; {CHANGE_A_FILE}") as project:
            slots = ["--jobs", str(workers), "--check-jobs", str(check_jobs)]
            ratios.append(project.with_looper(*slots, *options, check=f"sleep {check}") / bound)
    return [
        Figure("like for like to the bound", ratios[0], "times", at_most),
        Figure("by default to the bound", ratios[1], "times"),
    ]


def stacked(looper: Path) -> list[Figure]:
    """32 tasks of 2 s with a check of 1 s, 8 workers and 8 check slots"""
    return eight_workers(looper, 8, at_most=1.05)


def batched(looper: Path) -> list[Figure]:
    """The same with one check slot"""
    return eight_workers(looper, 1, at_most=1.15)


ADD_TO_THE_CHANGELOG = 'sleep 2; echo "- Change $LOOPER_TASK_ID" >> CHANGELOG.md'


def on_a_changelog(looper: Path, tasks: int, jobs: int, work: str, is_planned: bool) -> tuple[float, int]:
    """The run's time, and the number of worker calls. The planner may say that each task writes the file."""
    with empty_project(looper) as project:
        project.fill(100)
        (project.root / "CHANGELOG.md").write_text("# Changes\n")
        scopes = [{"task_id": str(number), "writes": ["CHANGELOG.md"]} for number in range(1, tasks + 1)]
        project.begin(tasks, work, plan={"scopes": scopes if is_planned else []})
        seconds = project.with_looper("--jobs", str(jobs))
        return seconds, project.worker_calls()


def shared(looper: Path) -> list[Figure]:
    """16 tasks of 2 s that each add a changelog line, as the planner says, with 8 workers and with one"""
    alone, _ = on_a_changelog(looper, 16, 1, ADD_TO_THE_CHANGELOG, is_planned=True)
    together, _ = on_a_changelog(looper, 16, 8, ADD_TO_THE_CHANGELOG, is_planned=True)
    return [
        Figure("one by one", alone, "s"),
        Figure("8 workers", together, "s"),
        Figure("8 to one", together / alone, "times", 0.3),
    ]


def conflicts(looper: Path) -> list[Figure]:
    """20 such tasks of which the planner says nothing, and 20 that all change one line, with 8 workers"""
    one_line = 'sleep 2; echo "$(git show HEAD:CHANGELOG.md) $LOOPER_TASK_ID" > CHANGELOG.md'
    _, adding = on_a_changelog(looper, 20, 8, ADD_TO_THE_CHANGELOG, is_planned=False)
    _, changing = on_a_changelog(looper, 20, 8, one_line, is_planned=False)
    return [Figure("calls, adding lines", adding, "", 25), Figure("calls, changing one", changing, "", 40)]


def long(looper: Path) -> list[Figure]:
    """1,000 instant tasks against 100, and the journal that they leave"""
    with project_with(looper, 100) as project:
        few = project.with_looper() / 100
    with project_with(looper, 1000) as project:
        many = project.with_looper() / 1000
        size = project.run("git", "rev-list", "--objects", "--disk-usage", "refs/looper/journal")
        packs = len(list(project.root.glob(".git/objects/pack/*.pack")))
        return [
            Figure("a task of 100", few, "s"),
            Figure("a task of 1,000", many, "s"),
            Figure("1,000 to 100", many / few, "times", 1.25),
            Figure("journal, an event", int(size) / project.events() / 1024, "KiB", 1.5),
            Figure("packs", packs, "", 49),
        ]


def status_time(project: Project) -> float:
    return statistics.median(project.timed(project.looper, "status", "--json") for _ in range(21))


def with_history(project: Project, tip: str, events: int) -> float:
    """Times `status` on a journal of so many events, each with the state of the real one's `tip`."""
    tree = project.run("git", "rev-parse", f"{tip}^{{tree}}")
    event = json.loads(project.run("git", "show", f"{tip}:event.json"))
    commits = []
    for number in range(1, events + 1):
        record, message = json.dumps({**event, "id": number}), f"Event {number}"
        commits.append(
            f"commit refs/looper/journal\ncommitter Looper <looper@localhost> {number} +0000\n"
            f"data {len(message)}\n{message}\n"
            + (f'M 040000 {tree} ""\n' if number == 1 else "")
            + f"M 100644 inline event.json\ndata {len(record)}\n{record}\n"
        )
    project.run("git", "fast-import", "--quiet", "--force", stdin="".join(commits).encode())
    if project.events() != events:
        raise SystemExit(f"the journal has {project.events()} events in the place of {events}")
    return status_time(project)


def status(looper: Path) -> list[Figure]:
    """`status --json` with 1,000 finished tasks, and with 10,000"""
    # Eight instant workers get hundreds of tasks ahead of the queue, so each needs a file of its own.
    work, options = 'touch "src/task-$LOOPER_TASK_ID"', ["--jobs", "8", "--review-every", "0", *LIKE_FOR_LIKE]
    with project_with(looper, 1000, work=work) as project:
        project.with_looper(*options)
        real = status_time(project)
        tip = project.run("git", "rev-parse", "refs/looper/journal")
        few, many = with_history(project, tip, 1000), with_history(project, tip, 100_000)
    with empty_project(looper) as project:
        project.fill(100)
        project.begin(10_000, work, done=9_900)
        project.with_looper(*options)
        long_backlog = status_time(project)
    return [
        Figure("1,000 tasks", real * 1000, "ms", 30),
        Figure("10,000, most of them ticked by hand", long_backlog * 1000, "ms", 100),
        Figure("100,000 events to 1,000", many / few, "times", 1.25),
    ]


def memory(looper: Path) -> list[Figure]:
    """An agent that prints 1 GB"""
    flood = "head -c 750000000 /dev/urandom | base64"
    with project_with(looper, 1, work=f"{flood}; {CHANGE_A_FILE}") as project, project.controller() as pid:
        facts = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        evidence = project.run(
            "git", "for-each-ref", "--format=%(refname)", "refs/looper/evidence/*/*-work-*"
        )
        log = project.run("git", "show", f"{evidence}:stdout.log")
    if "bytes left out by Looper" not in log:
        raise SystemExit("the stored log has no mark")
    return [
        Figure("the controller's peak", int(facts["VmHWM"].split()[0]) * 1024 / 1e6, "MB", 30),
        Figure("the stored log", len(log) / 1e6, "MB"),
    ]


def idle(looper: Path) -> list[Figure]:
    """A controller with nothing to do, for 40 s"""
    seconds = 40

    def busy(pid: int) -> float:
        threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    with project_with(looper, 20) as project, project.controller() as pid:
        time.sleep(1)
        events, before = project.events(), busy(pid)
        time.sleep(seconds)
        return [
            Figure("of a core", (busy(pid) - before) / seconds * 100, "%", 0.1),
            Figure("new events", project.events() - events, "", 0),
        ]


def web(looper: Path) -> list[Figure]:
    """The web dashboard's replies with 10,000 tasks, while the last 500 of them are worked on"""
    with empty_project(looper) as project:
        project.fill(100)
        project.begin(10_000, f"sleep 0.5; {CHANGE_A_FILE}", done=9_500)
        with project.dashboard() as get:
            first = "9501"
            while json.loads(get("overview"))["progress"]["done"] < 9_600:
                time.sleep(1)
            task = json.loads(get(f"task?id={first}"))
            change = task["changes"][0]["range"]
            files = f"files?base={change['base']}&commit={change['commit']}"
            file = json.loads(get(files))[0]
            paths = ["overview", "tasks", "report?most=100", "plan?most=100", "runs", "activity"]
            paths += ["timeline?hours=12", f"task?id={first}", files]
            paths += [f"patch?from=0&old={file['old']}&new={file['new']}"]
            paths += [f"logs?operation={task['calls'][0]['operation']}"]
            times: dict[str, list[float]] = {path: [] for path in paths}
            for _ in range(21):
                for path in paths:
                    started = time.perf_counter()
                    get(path)
                    times[path].append(time.perf_counter() - started)
                    time.sleep(0.1)
            if json.loads(get("overview"))["status"]["state"] != "running":
                raise SystemExit("the run ended before the measurements did")
    medians = [
        Figure(path.split("?")[0], statistics.median(own) * 1000, "ms", 200) for path, own in times.items()
    ]
    return [*medians, Figure("the slowest reply", max(map(max, times.values())) * 1000, "ms", 200)]


# Each with its number of samples.
CASES: dict[Case, int] = {
    small: 9,
    large: 3,
    sandbox: 3,
    stacked: 5,
    batched: 5,
    shared: 3,
    conflicts: 1,
    long: 3,
    status: 1,
    web: 1,
    memory: 3,
    idle: 1,
    cargo: 1,
    node: 1,
    python: 1,
}

"""What has to hold with the real schedulers."""

import signal
import subprocess
import time
from collections.abc import Callable

from machines import (
    HOME,
    LOOPER,
    SLURM_NODES,
    SSH_HOST,
    Cluster,
    bytes_carried,
    jobs,
    run,
    users_processes,
    wait_until,
)
from project import FILE_BYTES, FILES, FORWARDED_SECRET, Project

SLURM = "slurm --partition=agents --cpus-per-task=1 --mem=500M --time=10"
SSH = f"ssh {SSH_HOST}"
PLAIN_TASKS = ["a", "b", "c", "d"]


def slurm_survives_a_cancelled_job_and_a_dead_node(cluster: Cluster) -> None:
    project = Project(["hang-1", "hang-2", *PLAIN_TASKS])
    looper = project.start(SLURM, "--jobs", "3", "--check-jobs", "2")
    cancelled, crashed = project.await_halfway("hang-1"), project.await_halfway("hang-2")
    assert cancelled.job
    granted = set(run("scontrol", "show", "job", cancelled.job).split())
    assert {"Partition=agents", "CPUs/Task=1", "MinMemoryNode=500M", "TimeLimit=00:10:00"} <= granted, granted
    assert FORWARDED_SECRET not in users_processes() + run("scontrol", "--details", "show", "job")

    run("scancel", cancelled.job)
    wait_until("hang-1 to be published", lambda: (project.root / "results/hang-1").exists())
    cluster.machines[crashed.node].crash()
    project.finish(looper)
    cluster.machines[crashed.node].boot()

    project.assert_each_published_once("slurm", SLURM_NODES)
    assert {"hang-1", "hang-2"} <= {event["task"] for event in project.events("node-lost")}
    survivor = next(node for node in SLURM_NODES if node != crashed.node)
    assert project.result("hang-2")[:2] == [f"begun on {crashed.node}", f"finished on {survivor}"]


def ssh_survives_a_reboot(cluster: Cluster) -> None:
    project = Project(["hang-1", *PLAIN_TASKS])
    looper = project.start(SSH, "--jobs", "3")
    project.await_halfway("hang-1")
    assert FORWARDED_SECRET not in users_processes()

    cluster.machines[SSH_HOST].crash()
    wait_until("a refused connection", lambda: "Connection refused" in project.log.read_text())
    cluster.machines[SSH_HOST].boot()
    project.finish(looper)
    project.assert_each_published_once("ssh", (SSH_HOST,))


def end_a_controller_on_slurm(ending: signal.Signals) -> None:
    # A job takes a whole node, so the third has to wait.
    project = Project(["hang-1", "hang-2", "hang-3"])
    looper = project.start("slurm --exclusive", "--jobs", "3", "--check-runner", SSH)
    wait_until("two checkpoints", lambda: len(project.events("checkpoint")) == 2)
    wait_until("a job in the queue", lambda: sorted(jobs()) == ["PENDING", "RUNNING", "RUNNING"])
    assert sorted(operation["queued"] for operation in project.operations()) == [False, False, True]
    looper.send_signal(ending)
    looper.wait()
    wait_until("every job and process to end", lambda: not jobs() and not users_processes())


def nothing_outlives_the_controller(cluster: Cluster) -> None:
    end_a_controller_on_slurm(signal.SIGINT)
    end_a_controller_on_slurm(signal.SIGKILL)

    project = Project(["hang-1"])
    looper = project.start(SSH)
    project.await_halfway("hang-1")
    looper.kill()
    looper.wait()
    wait_until("every process to end", lambda: not users_processes())
    project.finish(project.start(SSH))
    project.assert_each_published_once("ssh", (SSH_HOST,))


def doctor_tries_each_runner(cluster: Cluster) -> None:
    project = Project(["a"])
    said = project.run(LOOPER, "doctor", "--runner", SLURM, "--check-runner", SSH)
    assert "The runner slurm reached node" in said and f"The runner ssh reached {SSH_HOST}" in said, said

    assert project.start("slurm --partition=absent").wait() == 1
    assert "nvalid partition" in project.log.read_text(), project.log.read_text()


def a_controller_inside_an_allocation_submits_jobs_of_its_own(cluster: Cluster) -> None:
    project = Project(["hang-1", "a"])
    # Its kind of limit on memory is one that Slurm refuses beside the runner's.
    allocation = ["salloc", "--partition=other", "--nodelist=node1", "--exclusive", "--mem-per-cpu=100M"]
    looper = project.spawn(*allocation, LOOPER, "--once", "--runner", SLURM, output=subprocess.DEVNULL)
    placed = project.await_halfway("hang-1")
    assert placed.job and placed.node == "node2", placed
    granted = set(run("scontrol", "show", "job", placed.job).split())
    assert {"JobName=looper", "Partition=agents", "MinMemoryNode=500M"} <= granted, granted

    run("scancel", placed.job)
    project.finish(looper)
    project.assert_each_published_once("slurm", ("node2",))

    # A step has more variables than an allocation, and holds all its resources.
    step = ["srun", *allocation[1:], f"--chdir={HOME}"]
    printed, _ = project.spawn(
        *step, LOOPER, "doctor", "--runner", SLURM, output=subprocess.PIPE
    ).communicate()
    assert "The runner slurm reached node2" in printed, printed
    own_job = f'{LOOPER} doctor --runner "slurm --jobid=$SLURM_JOB_ID --nodes=1 --overlap"'
    assert "The runner slurm reached node1" in project.run(*allocation, "sh", "-c", own_job)


def costs_of_a_task(cluster: Cluster) -> None:
    """A long backlog less a short one, so that first transfers, planning and the review cancel out."""
    few, many = 2, 12

    def cost(runner: str, tasks: int) -> tuple[float, int]:
        project = Project([f"t{number}" for number in range(tasks)], in_turn=True)
        started, carried = time.perf_counter(), bytes_carried()
        project.run(LOOPER, "--once", "--runner", runner)
        return time.perf_counter() - started, bytes_carried() - carried

    seconds = {}
    for name, runner in {"local": "local", "ssh": SSH, "slurm": f"{SLURM} --nodelist=node1"}.items():
        short, long = cost(runner, few), cost(runner, many)
        seconds[name], carried = (
            (more - less) / (many - few) for less, more in zip(short, long, strict=True)
        )
        if name != "local":
            added = seconds[name] - seconds["local"]
            print(f"  {name}: {added:.2f} s more than {seconds['local']:.2f} s, and {carried / 1000:.0f} kB")
            assert carried < FILES * FILE_BYTES / 10 < short[1], "only the first task may move the project"


SCENARIOS: list[Callable[[Cluster], None]] = [
    doctor_tries_each_runner,
    a_controller_inside_an_allocation_submits_jobs_of_its_own,
    costs_of_a_task,
    nothing_outlives_the_controller,
    ssh_survives_a_reboot,
    slurm_survives_a_cancelled_job_and_a_dead_node,
]

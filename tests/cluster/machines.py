"""The cluster: a controller, two Slurm nodes and an SSH host. Each has its own home, /tmp and processes."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The same paths on every machine. Only the programs are shared.
SHARED = Path("/run/cluster")
HOME, LOOPER, AGENT = SHARED / "home", SHARED / "looper", SHARED / "agent.sh"
USER, USER_ID = "tester", 61000
SLURM_NODES, SSH_HOST = ("node1", "node2"), "box"
PATIENCE_SECONDS = 120

SLURM_CONF = """\
ClusterName=test
SlurmctldHost=controller(127.0.0.1)
SlurmUser=root
StateSaveLocation={stage}/slurm-state
SlurmdSpoolDir=/run/slurmd-%n
SlurmdPidFile=/run/slurmd-%n.pid
# Cgroups may not be delegated to a test.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SlurmdTimeout=10
ReturnToService=2
NodeName=node1 NodeAddr=127.0.0.1 Port=17001 CPUs=2 RealMemory=4000
NodeName=node2 NodeAddr=127.0.0.1 Port=17002 CPUs=2 RealMemory=4000
PartitionName=other Nodes=ALL Default=YES
PartitionName=agents Nodes=ALL
"""

SSHD_CONF = """\
ListenAddress 127.0.0.1
HostKey {stage}/host-key
PasswordAuthentication no
UsePAM no
StrictModes no
"""

BOOT = 'hostname "$1" && mount --bind "$2" "$3" && mount -t tmpfs tmp /tmp && shift 3 && "$@"; exit'


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def wait_until(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.1)


def hand_over(folder: Path) -> None:
    run("chown", "-R", f"{USER_ID}:{USER_ID}", folder)


@dataclass
class Machine:
    name: str
    home: Path
    server: list[str | Path]
    process: subprocess.Popen[bytes] | None = None

    def boot(self) -> None:
        own = ["unshare", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
        with self.home.with_suffix(".log").open("ab") as log:
            command: list[str | Path] = [*own, "bash", "-c", BOOT, "boot", self.name, self.home, HOME]
            self.process = subprocess.Popen([*command, *self.server], stdout=log, stderr=log)

    def crash(self) -> None:
        """Kills the process that `boot` started, and with it every process of this machine at once."""
        assert self.process
        self.process.kill()
        self.process.wait()


class Cluster:
    """It changes mounts and the host name, so it must be made inside namespaces of its own."""

    def __init__(self, stage: Path, looper: Path) -> None:
        if os.getppid() != 1:
            raise SystemExit("run this through scripts/test-cluster")
        self.stage = stage
        servers: dict[str, list[str | Path]] = {name: ["slurmd", "-D", "-N", name] for name in SLURM_NODES}
        servers[SSH_HOST] = [shutil.which("sshd") or "sshd", "-D", "-e", "-f", stage / "sshd.conf"]
        self.machines = {name: Machine(name, stage / name, server) for name, server in servers.items()}
        self.lay_out(looper)
        self.make_homes()
        self.start_servers()

    def lay_out(self, looper: Path) -> None:
        run("ip", "link", "set", "lo", "up")
        # Slurm resolves no address on a host whose only one is 127.0.0.1.
        run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
        run("hostname", "controller")
        run("mount", "-t", "tmpfs", "-o", "mode=755", "run", "/run")
        for folder in (HOME, Path("/run/munge"), Path("/run/sshd"), self.stage / "slurm-state"):
            folder.mkdir(parents=True)
        shutil.copy(HERE / "agent.sh", AGENT)
        shutil.copy(looper, LOOPER)
        self.extend("/etc/passwd", f"{USER}:*:{USER_ID}:{USER_ID}::{HOME}:/bin/bash")
        self.extend("/etc/group", f"{USER}:*:{USER_ID}:")
        self.extend("/etc/hosts", f"127.0.0.1 controller {' '.join(self.machines)}")
        run("mount", "-t", "tmpfs", "-o", "mode=755", "slurm", "/etc/slurm")
        Path("/etc/slurm/slurm.conf").write_text(SLURM_CONF.format(stage=self.stage))
        (self.stage / "sshd.conf").write_text(SSHD_CONF.format(stage=self.stage))

    def extend(self, path: str, line: str) -> None:
        """Covers a file of the system with a longer copy."""
        copy = self.stage / Path(path).name
        copy.write_text(f"{Path(path).read_text()}{line}\n")
        run("mount", "--bind", copy, path)

    def make_homes(self) -> None:
        own = self.stage / "controller"
        for home in (own, *(machine.home for machine in self.machines.values())):
            (home / ".ssh").mkdir(parents=True)
            (home / "login").write_text(home.name)
        for key in (self.stage / "host-key", own / ".ssh/id_ed25519"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        shutil.copy(own / ".ssh/id_ed25519.pub", self.machines[SSH_HOST].home / ".ssh/authorized_keys")
        (own / ".ssh/known_hosts").write_text(f"{SSH_HOST} {(self.stage / 'host-key.pub').read_text()}")
        (own / ".gitconfig").write_text("[user]\nname = Test\nemail = test@localhost\n")
        for home in (own, *(machine.home for machine in self.machines.values())):
            hand_over(home)
        run("mount", "--bind", own, HOME)

    def start_servers(self) -> None:
        key = self.stage / "munge.key"
        run("mungekey", "--create", f"--keyfile={key}")
        self.serve("munged", "--foreground", "--force", f"--key-file={key}", "--seed-file=/run/munge/seed")
        wait_until("munge", lambda: Path("/run/munge/munge.socket.2").exists())
        self.serve("slurmctld", "-D")
        for machine in self.machines.values():
            machine.boot()
        self.await_idle()

    def serve(self, program: str, *arguments: str) -> None:
        with (self.stage / f"{program}.log").open("wb") as log:
            subprocess.Popen([program, *arguments], stdout=log, stderr=log)

    def await_idle(self) -> None:
        wait_until("idle Slurm nodes", lambda: set(run("sinfo", "-hNo", "%t").split()) == {"idle"})
        wait_until("sshd", lambda: run("ss", "-Hltn", "sport = 22"))


def jobs() -> list[str]:
    """The states of those that Slurm has queued or is running."""
    return run("squeue", "-ho", "%T").split()


def users_processes() -> str:
    """On all the machines, with their arguments."""
    listed = subprocess.run(["ps", "-wwo", "stat=,args=", "-u", USER], capture_output=True, text=True)
    return "\n".join(line for line in listed.stdout.splitlines() if not line.startswith("Z"))


def bytes_carried() -> int:
    """By loopback, both ways and with every header."""
    lines = Path("/proc/net/dev").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.split()[0] == "lo:")

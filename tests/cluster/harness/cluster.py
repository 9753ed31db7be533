"""A running Slurm cluster: its machines, its daemons and its queue."""

import contextlib
import itertools
import shlex
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from . import host, image, product
from .channel import Message
from .host import HarnessError
from .jobs import ENDED, Job, Record, Result
from .machine import Files, Machine, MachineSpec, Output, archive
from .sites import Site, port_of

POLL_SECONDS = 1.5
EXTRA_STARTS = 8
SLURMCTLD_PORT = 6817
SLURMDBD_PORT = 6819
NFS_EXPORT = "/srv/home"

# `read` on a pipe that nobody writes is a sleep that starts no process.
AWAIT_READY = """
exec 9<> <(:)
until [ -e ready ]; do read -rt 0.5 -u 9; done
JOB=$(squeue --noheader --format='%A %Z' | awk -v folder="$PWD" '$2 == folder { print $1; exit }')
set -e
"""

# More jobs than the CPUs can serve end no sooner, and starve those that run against a clock.
AWAIT_CALM = """
for ((calm = 0; calm < 3 && SECONDS < 20; )); do
    read -r _ _ _ running _ </proc/loadavg
    ((${running%/*} <= 5)) && ((++calm)) || calm=0
    read -rt 0.1 -u 9
done 9<> <(:)
"""

EXPORT_HOME = f"""
mkdir -p {NFS_EXPORT}
mv /home/* {NFS_EXPORT}
echo '{NFS_EXPORT} 10.0.0.0/24(rw,async,root_squash,no_subtree_check,fsid=0)' >/etc/exports
printf '[nfsd]\ngrace-time=10\nlease-time=10\n' >/etc/nfs.conf
modprobe nfsd
systemctl start nfs-server
"""
# Without the lookup cache, a file that another machine has just made is seen at once.
MOUNT_HOME = "mount -t nfs4 -o hard,lookupcache=positive vm1:/ /home"


def restart_daemons(machine: Machine, ports: Mapping[str, int]) -> None:
    """Returns once each of these units listens on its port.

    On a slow machine slurmd may give up waiting for systemd, so a unit gets a few more starts.
    """
    waits = (
        f"""until ss -Htln sport = {port} | grep -q .; do
            if ! systemctl is-active --quiet {unit}; then
                ((++starts <= {EXTRA_STARTS})) || {{ tail /var/log/slurm/*; exit 1; }}
                systemctl start {unit}
            fi
            sleep 0.3
        done"""
        for unit, port in ports.items()
    )
    machine.run("\n".join((f"systemctl restart {' '.join(ports)}", *waits)))


@dataclass
class Submission:
    job: Job
    folder: str
    launch: "Future[Message]"
    then: "Future[Message] | None"
    launched_at: float | None = None
    result: Result | None = None


class Cluster:
    """`run`, `attempt` and `write` act on the first machine, which is also the controller."""

    def __init__(self, site: Site, machines: list[Machine]) -> None:
        self.site = site
        self.machines = machines
        self.run = machines[0].run
        self.attempt = machines[0].attempt
        self.write = machines[0].write
        self.recent: list[Result] = []
        """What `wait` has returned, for whoever explains a failure to take."""
        self._folders = (f"{uuid.uuid4().hex[:4]}-{number}" for number in itertools.count(1))
        self._queue: list[Record] = []
        self._queue_read_at = 0.0

    @classmethod
    def boot(cls, site: Site, state: Path, *, outlives_us: bool = False) -> "Cluster":
        """Starts all but slurmd, which `install` starts. `state` is an empty folder."""
        disk = image.guest_image(site.release)
        kvm = not site.instruction_clock and image.kvm_works(disk)
        with host.step(f"Booting the site '{site.name}' ({'KVM' if kvm else 'emulated'})"):
            specs = [
                MachineSpec(
                    disk,
                    number,
                    site.cgroup_version,
                    kvm,
                    outlives_us=outlives_us,
                    instruction_clock=site.instruction_clock,
                )
                for number in range(1, site.machines + 1)
            ]
            cluster = cls(site, [Machine.boot(state, spec) for spec in specs])
            try:
                cluster._set_up()
            except BaseException:
                cluster.stop()
                raise
        return cluster

    @classmethod
    @contextlib.contextmanager
    def throwaway(cls, site: Site) -> Iterator["Cluster"]:
        with tempfile.TemporaryDirectory() as state:
            cluster = cls.boot(site, Path(state))
            try:
                yield cluster
            finally:
                cluster.stop()

    @classmethod
    def attach(cls, site: Site, state: Path) -> "Cluster":
        machines = [Machine(state / f"vm{number}") for number in range(1, site.machines + 1)]
        for machine in machines:
            machine.connect()
        return cls(site, machines)

    def _set_up(self) -> None:
        for number, machine in enumerate(self.machines, 1):
            machine.write(self.site.render())
            machine.run(f"ip address add 10.0.0.{number}/24 dev eth0; ip link set eth0 up")
            machine.run("systemctl start guest.target")
        if self.site.configless:
            self.run("systemctl daemon-reload")
        if self.site.nfs_home:
            self.run(EXPORT_HOME)
            self.run_everywhere(MOUNT_HOME)
        if private := self.site.slurm_conf.get("PrivateData"):
            self.run(f"echo PrivateData={private} >>/etc/slurm/slurmdbd.conf")
        if self.site.accounting:
            self.run("systemctl start mariadb")
            restart_daemons(self.machines[0], {"slurmdbd": SLURMDBD_PORT})
        restart_daemons(self.machines[0], {"slurmctld": SLURMCTLD_PORT})

    def stop(self) -> None:
        for machine in self.machines:
            machine.stop()

    def install(self, source: Path | None) -> None:
        """Installs the jobs' programs and a .deb or a build folder, then restarts slurmd."""
        programs = product.programs(self.site.release)
        with host.step(f"Installing {source.name if source else 'no slurm-diag'}"):
            for machine in self.machines:
                machine.write(programs, folder="/usr/local/bin")
                if source and source.is_dir():
                    machine.run("rm -rf /usr/share/slurm-diag; mkdir -pm700 /var/spool/slurm-diag")
                    machine.write(product.staged(source))
                elif source:
                    machine.write({"/root/slurm-diag.deb": source.read_bytes()})
                    machine.run("dpkg --install /root/slurm-diag.deb")
            self.restart_slurmd()

    def machine_of(self, node: str) -> Machine:
        return self.machines[self.site.machine_of(int(node.removeprefix("n"))) - 1]

    def run_everywhere(self, command: str) -> str:
        return "".join(machine.run(command) for machine in self.machines)

    def wait_until(self, condition: str, *, user: str = "root", timeout: float = 300) -> None:
        """Waits for a bash command to succeed on the first machine."""
        deadline = time.monotonic() + timeout
        while (last := self.attempt(condition, user=user)).code != 0:
            if time.monotonic() > deadline:
                raise HarnessError(f"still false after {timeout} s: {condition}\n{last}")
            time.sleep(1)

    def restart_slurmd(self) -> None:
        """Returns once every node answers."""
        for number, machine in enumerate(self.machines, 1):
            nodes = self.site.node_names(number)
            restart_daemons(machine, {f"slurmd@{node}": port_of(node) for node in nodes})
        self.wait_until("! sinfo --noheader --format=%t | grep -E 'unk|\\*'")

    def syslog(self) -> str:
        """The messages that slurm-diag's programs have logged, one a line."""
        return self.run_everywhere(
            "journalctl --quiet --output=cat -t slurm-diag -t slurm-diag-epilog"
        )

    def slurmd_log(self) -> str:
        return self.run_everywhere("cat /var/log/slurm/slurmd-*.log")

    def cancel_all(self) -> None:
        self.attempt("scancel --user=user1; scancel --user=user2")

    def unhealthy_nodes(self) -> str:
        """The nodes that are drained or down, with the reasons; empty if there are none."""
        return self.run("sinfo --noheader --list-reasons --format='%N %T %E'")

    def resume_nodes(self) -> None:
        for line in self.unhealthy_nodes().splitlines():
            self.attempt(f"scontrol update state=resume nodename={shlex.quote(line.split()[0])}")

    @contextlib.contextmanager
    def replaced(self, files: Mapping[str, str | bytes | None]) -> Iterator[None]:
        """Within the block, every machine has these files, or lacks those that are None."""
        paths = shlex.join(files)
        present: Files = {path: text for path, text in files.items() if text is not None}
        self.run_everywhere(f'for f in {paths}; do [ ! -e "$f" ] || mv "$f" "$f.saved"; done')
        try:
            for machine in self.machines:
                machine.write(present)
            yield
        finally:
            self.run_everywhere(
                f'for f in {paths}; do rm -rf "$f"; [ ! -e "$f.saved" ] || mv "$f.saved" "$f"; done'
            )

    @contextlib.contextmanager
    def reconfigured(self, **settings: str) -> Iterator[None]:
        """Within the block, Slurm runs with these slurm.conf settings."""
        try:
            with self.replaced({self.site.conf_path: self.site.render_slurm_conf(settings)}):
                self._restart_slurm()
                yield
        finally:
            self._restart_slurm()

    def _restart_slurm(self) -> None:
        restart_daemons(self.machines[0], {"slurmctld": SLURMCTLD_PORT})
        self.restart_slurmd()

    def await_calm(self) -> None:
        self.attempt(AWAIT_CALM)

    def submit(self, job: Job) -> Submission:
        """Returns once sbatch has; a job with a `command` of its own is only started."""
        folder = f"/home/{job.user}/{next(self._folders)}"
        enter = f"cd {folder} || exit\n"
        unpack = f"mkdir {folder} && tar -xmf - -C {folder}\n{enter}chmod +x job.sh\n"
        before = f"(set -e\n{job.before}\n); [ $? = 0 ] || exit\n" if job.before else ""
        launch = self.machines[0].start(
            unpack + before + job.command, user=job.user, stdin=archive(job.files)
        )
        then = None
        if job.then:
            wait_for_folder = f"until [ -d {folder} ]; do sleep 1; done\n"
            command = wait_for_folder + enter + AWAIT_READY + job.then
            then = self.machines[0].start(command, user=job.then_as)
        submission = Submission(job, folder, launch, then)
        launch.add_done_callback(lambda _: setattr(submission, "launched_at", time.monotonic()))
        if job.is_batch:
            launch.result(job.timeout)
        return submission

    def wait(self, submission: Submission) -> Result:
        """Waits until the job has ended for good and its epilogs have too."""
        deadline = time.monotonic() + submission.job.timeout
        while not submission.result:
            if self._has_ended(submission):
                submission.result = self._collect(submission)
            elif time.monotonic() > deadline:
                records = self._records_of(submission)
                self.attempt(f"scancel {' '.join(str(record.id) for record in records)}")
                raise HarnessError(f"the job in {submission.folder} did not end: {records}")
            else:
                self._read_queue()
        self.recent.append(submission.result)
        return submission.result

    def run_job(self, job: Job) -> Result:
        return self.wait(self.submit(job))

    def run_jobs(self, *jobs: Job) -> list[Result]:
        """Runs them side by side."""
        return [self.wait(submission) for submission in [self.submit(job) for job in jobs]]

    def _read_queue(self) -> None:
        time.sleep(max(0.0, self._queue_read_at + POLL_SECONDS - time.monotonic()))
        asked_at = time.monotonic()
        listing = self.attempt(f"squeue --noheader --all --states=all --Format='{Record.FORMAT}'")
        if listing.code == 0:  # a test may have stopped the controller
            self._queue = [Record.parse(line) for line in listing.stdout.splitlines()]
            self._queue_read_at = asked_at

    def _records_of(self, submission: Submission) -> list[Record]:
        """By folder, and by the id that sbatch printed, for a job that runs elsewhere."""
        printed = submission.launch.result()["stdout"].strip() if submission.launch.done() else ""
        records = [
            record
            for record in self._queue
            if f"{record.folder}/".startswith(f"{submission.folder}/")
            or (submission.job.is_batch and str(record.array_id) == printed)
        ]
        return sorted(records, key=lambda record: record.id)

    def _has_ended(self, submission: Submission) -> bool:
        if submission.then and submission.then.done() and submission.then.result()["code"] != 0:
            raise HarnessError(f"the job's `then` failed: {submission.then.result()}")
        if submission.launched_at is None or submission.launched_at > self._queue_read_at:
            return False
        return all(record.state in ENDED for record in self._records_of(submission))

    def _collect(self, submission: Submission) -> Result:
        folder = submission.folder
        stored = folder.replace("/home", NFS_EXPORT, 1) if self.site.nfs_home else folder
        launch = Output(**submission.launch.result())
        files = self.machines[0].read_folder(stored)
        return Result(folder, launch, self._records_of(submission), files)

"""One QEMU guest: boot it, run commands in it, move files, stop it."""

import base64
import contextlib
import io
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from .channel import PORTS, Channel, Message
from .host import HarnessError

BOOT_SECONDS = 90
BOOT_ATTEMPTS = 3
COMMAND_SECONDS = 300
REPLY_MARGIN_SECONDS = 120

# Most of these spare the emulator work: fixed addresses let it reuse translated code.
KERNEL_OPTIONS = """
    root=/dev/nvme0n1 rw rootwait console=ttyS0 quiet loglevel=3 oops=panic panic=-1
    systemd.unit=guest.target
    mitigations=off norandmaps init_on_alloc=0 audit=0 lsm=capability nowatchdog tsc=reliable
    no_timer_check cryptomgr.notests random.trust_cpu=on transparent_hugepage=never
    nvme_core.io_timeout=600 rcupdate.rcu_cpu_stall_suppress=1"""

Files = Mapping[str, str | bytes]


@dataclass(frozen=True)
class MachineSpec:
    image: Path
    number: int = 1
    cgroup_version: int = 2
    kvm: bool = False
    cpus: int = 2
    memory_mib: int = 4096
    keep_changes: bool = False
    outlives_us: bool = False
    instruction_clock: bool = False


@dataclass(frozen=True)
class Output:
    code: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class File:
    """`text` is the last 256 KiB of a regular file, and empty for any other kind."""

    text: str
    mode: int
    uid: int
    gid: int


def qemu_command(folder: Path, spec: MachineSpec) -> list[str]:
    kernel_options = [*KERNEL_OPTIONS.split(), f"agent_ports={PORTS}"]
    kernel_options.append(f"systemd.hostname=vm{spec.number}")
    if spec.cgroup_version == 1:
        kernel_options.append("systemd.unified_cgroup_hierarchy=0")
    snapshot = "off" if spec.keep_changes else "on"
    listens = "on" if spec.number == 1 else "off"
    wire = folder.parent / "vm1" / "wire"
    speed = ("-accel", "kvm" if spec.kvm else "tcg,thread=multi")
    options = [
        ("-icount", "shift=0") if spec.instruction_clock else speed,
        ("-cpu", "host" if spec.kvm else "qemu64,+rdrand"),
        ("-smp", "1" if spec.instruction_clock else str(spec.cpus)),
        ("-m", str(spec.memory_mib)),
        ("-display", "none"),
        ("-serial", f"file:{folder}/console.log"),
        ("-pidfile", f"{folder}/pid"),
        ("-kernel", f"{spec.image}/kernel"),
        ("-append", " ".join(kernel_options)),
        ("-drive", f"id=d,if=none,format=raw,cache=unsafe,{snapshot=!s},file={spec.image}/disk"),
        ("-device", "nvme,drive=d,serial=root"),
        ("-netdev", f"stream,id=n,server={listens},addr.type=unix,addr.path={wire}"),
        ("-device", f"virtio-net-pci,netdev=n,romfile=,mac=52:54:00:00:00:{spec.number:02}"),
        ("-device", "virtio-serial-pci"),
    ]
    for port in range(PORTS):
        options.append(
            ("-chardev", f"socket,id=p{port},path={folder}/port{port},server=on,wait=off")
        )
        options.append(("-device", f"virtserialport,chardev=p{port}"))
    dies_with_us = [] if spec.outlives_us else ["setpriv", "--pdeathsig", "KILL"]
    words = [word for option in options for word in option]
    return [*dies_with_us, "qemu-system-x86_64", "-nodefaults", "-no-reboot", *words]


def archive(files: Files) -> bytes:
    """A tar of these files. Those that start with `#!` are executable."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(name.lstrip("/"))
            entry.size = len(data)
            entry.mode = 0o755 if data.startswith((b"#!", b"\x7fELF")) else 0o644
            tar.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


class Machine:
    """A guest whose sockets, pid and console log lie in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self._channel: Channel | None = None

    @classmethod
    def boot(cls, state: Path, spec: MachineSpec) -> "Machine":
        """Tries again if need be: on a starved host an emulated boot now and then hangs."""
        machine = cls(state / f"vm{spec.number}")
        for attempt in range(1, BOOT_ATTEMPTS + 1):
            try:
                machine.power_on(spec, BOOT_SECONDS * attempt)
                break
            except HarnessError as error:
                if attempt == BOOT_ATTEMPTS:
                    raise
                print(f"\n{error}\nBooting it again.", file=sys.stderr, flush=True)
        return machine

    def power_on(self, spec: MachineSpec, seconds: float) -> None:
        """Returns once the guest answers, and stops it if it does not."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        with open(self.folder / "qemu.log", "wb") as log:
            process = subprocess.Popen(
                qemu_command(self.folder, spec),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        while process.poll() is None and not (self.folder / f"port{PORTS - 1}").exists():
            time.sleep(0.05)
        try:
            self.connect(seconds)
        except BaseException:
            self.stop()
            raise

    def connect(self, seconds: float = BOOT_SECONDS) -> None:
        """Returns once the guest answers."""
        try:
            self._channel = self._channel or Channel(self.folder)
            self.start("").result(seconds)
        except (OSError, HarnessError) as error:
            logs = "".join(log.read_text(errors="replace") for log in self.folder.glob("*.log"))
            raise HarnessError(f"{self.name} does not answer: {error!r}\n{logs[-3000:]}") from error

    def pid(self) -> int | None:
        """QEMU's process id, while the process of that id is still this machine."""
        with contextlib.suppress(OSError, ValueError):
            pid = int((self.folder / "pid").read_text())
            if bytes(self.folder / "pid") in Path(f"/proc/{pid}/cmdline").read_bytes():
                return pid
        return None

    def stop(self) -> None:
        """Pulls the plug."""
        if pid := self.pid():
            os.kill(pid, signal.SIGKILL)
        while self.pid():
            time.sleep(0.05)
        if self._channel:
            self._channel.close()
            self._channel = None

    def start(
        self, command: str, *, user: str = "root", stdin: bytes = b"", timeout: float = 3600
    ) -> "Future[Message]":
        """Starts a bash command without waiting. The reply holds the fields of an Output."""
        given = base64.b64encode(stdin).decode()
        return self._send("run", command=command, user=user, stdin=given, timeout=timeout)

    def attempt(
        self,
        command: str,
        *,
        user: str = "root",
        stdin: bytes = b"",
        timeout: float = COMMAND_SECONDS,
    ) -> Output:
        """Runs a bash command, which may fail. Past `timeout` it is killed, with code 124."""
        reply = self.start(command, user=user, stdin=stdin, timeout=timeout)
        return Output(**reply.result(timeout + REPLY_MARGIN_SECONDS))

    def run(
        self,
        command: str,
        *,
        user: str = "root",
        stdin: bytes = b"",
        timeout: float = COMMAND_SECONDS,
    ) -> str:
        """Runs bash commands that must all succeed (`set -e`), and returns their stdout."""
        done = self.attempt(f"set -e\n{command}", user=user, stdin=stdin, timeout=timeout)
        if done.code != 0:
            raise HarnessError(
                f"on {self.name}, exit code {done.code} from:\n{command}\n{done.stdout}{done.stderr}"
            )
        return done.stdout

    def write(self, files: Files, *, folder: str = "/", user: str = "root") -> None:
        """Replaces files by path, making their folders."""
        quoted = shlex.quote(folder)
        self.run(f"mkdir -p {quoted}; tar -xmf - -C {quoted}", user=user, stdin=archive(files))

    def read_folder(self, path: str) -> dict[str, File]:
        """The first few hundred files at any depth, by relative path."""
        files = self._send("read_folder", path=path).result(COMMAND_SECONDS)["files"]
        return {name: File(**file) for name, file in files.items()}

    def _send(self, operation: str, **arguments: object) -> "Future[Message]":
        if not self._channel:
            raise HarnessError(f"{self.name} is not running")
        return self._channel.send(operation, **arguments)

"""Builds the guest's disk, and chroots for building against another Debian release."""

import os
import shutil
import tempfile
from pathlib import Path

from . import host
from .machine import Machine, MachineSpec

GUEST = host.SOURCE / "tests/cluster/guest"

SYSTEM_PACKAGES = "dbus iproute2 kmod linux-image-cloud-amd64 procps systemd-sysv tiny-initramfs"
SLURM_PACKAGES = """
    mariadb-server munge slurm-client slurm-wlm-mysql-plugin slurmctld slurmd slurmdbd"""
JOB_PACKAGES = "libgomp1 mpich openmpi-bin python3 tcsh"
TEST_PACKAGES = (
    "acl e2fsprogs libasan8 libubsan1 nfs-common nfs-kernel-server quota rpm strace sudo"
)
PRODUCT_LIBRARIES = {
    "bookworm": "libre2-9 libutf8proc2",
    "trixie": "libre2-11 libutf8proc3",
}
BOOTSTRAP_OPTIONS = (
    "--variant=apt",
    "--dpkgopt=force-unsafe-io",
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=path-exclude=/usr/share/locale/*",
)


def debian_tree(release: str, packages: str) -> Path:
    """A Debian root filesystem with these packages."""
    arguments = (*BOOTSTRAP_OPTIONS, f"--include={','.join(packages.split())}", release)

    def fill(folder: Path) -> None:
        with host.step(f"Installing Debian {release} into the cache (once, some minutes)"):
            host.run("mmdebstrap", *arguments, folder / "root", root=True)

    return host.cached(f"tree-{release}-{host.digest(*arguments)}", fill) / "root"


def guest_packages(release: str) -> str:
    groups = (SYSTEM_PACKAGES, SLURM_PACKAGES, JOB_PACKAGES, TEST_PACKAGES)
    return " ".join((*groups, PRODUCT_LIBRARIES[release]))


def make_disk(tree: Path, folder: Path) -> None:
    root = folder / "root"
    host.run("cp", "-a", tree, root, root=True)
    host.run("cp", "-r", "--no-preserve=mode", f"{GUEST}/root/.", root, root=True)
    host.run("chroot", root, "sh", "-c", (GUEST / "prepare").read_text(), root=True)
    shutil.copy(next(root.glob("boot/vmlinuz-*")), folder / "kernel")
    with open(folder / "disk", "wb") as disk:
        disk.truncate(8 << 30)
    host.run("/sbin/mke2fs", "-t", "ext4", "-O", "^has_journal", "-d", root, disk.name, root=True)
    host.run("rm", "-rf", "--one-file-system", root, root=True)


def first_boot(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as state:
        machine = Machine.boot(Path(state), MachineSpec(folder, keep_changes=True))
        try:
            conf = "ClusterName=test\nSlurmctldHost=localhost\nSlurmUser=slurm\n"
            conf += "AccountingStorageType=accounting_storage/slurmdbd\n"
            machine.write({"/etc/slurm/slurm.conf": conf})
            machine.run((GUEST / "first-boot").read_text(), timeout=900)
        finally:
            machine.stop()


def guest_image(release: str) -> Path:
    """A folder with the guest's `kernel` and `disk`."""
    packages = guest_packages(release)

    def fill(folder: Path) -> None:
        tree = debian_tree(release, packages)
        with host.step(f"Making the {release} guest's disk (once)"):
            make_disk(tree, folder)
            first_boot(folder)

    return host.cached(f"image-{release}-{host.digest(packages, GUEST)}", fill)


def kvm_works(image: Path) -> bool:
    """Whether a guest really boots under KVM: nested hosts may offer it, then hang."""
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False

    def fill(folder: Path) -> None:
        with host.step("Trying KVM (once)"), tempfile.TemporaryDirectory() as state:
            machine = Machine(Path(state) / "vm1")
            try:
                machine.power_on(MachineSpec(image, kvm=True), seconds=12)
                (folder / "works").touch()
            except host.HarnessError:
                pass
            finally:
                machine.stop()

    return (host.cached(f"kvm-{host.digest(*os.uname())}", fill) / "works").exists()

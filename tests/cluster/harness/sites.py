"""What a cluster looks like: its release, machines and Slurm configuration."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from . import host

SLURM_CONF = {
    "ClusterName": "test",
    "SlurmctldHost": "vm1",
    "SlurmUser": "slurm",
    "StateSaveLocation": "/var/lib/slurm/slurmctld",
    "SlurmctldPidFile": "/var/lib/slurm/slurmctld.pid",
    "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
    "SlurmdSpoolDir": "/var/lib/slurm/slurmd-%n",
    "SlurmdPidFile": "/run/slurmd-%n.pid",
    "SlurmdLogFile": "/var/log/slurm/slurmd-%n.log",
    "SlurmdParameters": "config_overrides",
    "ProctrackType": "proctrack/cgroup",
    "TaskPlugin": "task/cgroup",
    "JobAcctGatherType": "jobacct_gather/cgroup",
    "AccountingStorageType": "accounting_storage/slurmdbd",
    "AccountingStorageHost": "vm1",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_CPU_Memory",
    "DefMemPerCPU": "256",
    "PreemptType": "preempt/partition_prio",
    "PreemptMode": "REQUEUE",
    "MailProg": "/bin/true",
    "MpiDefault": "none",
    "ReturnToService": "2",
    "MinJobAge": "3600",
    # Quick to schedule, kill and requeue, and patient with a starved emulator.
    "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=5,bf_interval=5",
    "KillWait": "5",
    "AuthInfo": "cred_expire=40",
    "MessageTimeout": "30",
    "TCPTimeout": "10",
    "BatchStartTimeout": "120",
    "UnkillableStepTimeout": "180",
}

PARTITIONS = """\
PartitionName=DEFAULT Nodes=ALL PreemptMode=OFF PriorityTier=2 DefaultTime=20
PartitionName=main Default=YES MaxTime=1-00:00:00 MaxMemPerNode=4096
PartitionName=small MaxTime=5 DefaultTime=5 MaxMemPerNode=256
PartitionName=scavenge MaxTime=1-00:00:00 PreemptMode=REQUEUE PriorityTier=1
"""

CONFIG = "/etc/slurm-diag/config.toml"
# Dozens of epilogs at once on two emulated CPUs can outlast the default deadline.
PATIENT_CONFIG = "deadline = 60\n"

CGROUP_CONF = "ConstrainRAMSpace=yes\nConstrainSwapSpace=yes\n"


def port_of(node: str) -> int:
    return 17000 + int(node.removeprefix("n"))


@dataclass(frozen=True)
class Site:
    name: str
    release: str = host.RELEASE
    cgroup_version: int = 2
    machines: int = 1
    nodes: int = 4
    node_cpus: int = 8
    accounting: bool = True
    nfs_home: bool = False
    configless: bool = False
    instruction_clock: bool = False
    """One emulated CPU, on which an instruction takes 1 ns however busy the host is."""
    slurm_conf: Mapping[str, str] = field(default_factory=dict)
    """Settings that replace or add to SLURM_CONF."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Files for every machine, by path. They replace those that the harness would write."""

    @property
    def conf_path(self) -> str:
        """A configless site keeps it where only the controller looks."""
        return "/etc/slurm-controller/slurm.conf" if self.configless else "/etc/slurm/slurm.conf"

    @property
    def features(self) -> set[str]:
        """What a test may ask for with the `needs` marker."""
        present = {"accounting": self.accounting, "cgroups": "TaskPlugin" not in self.slurm_conf}
        return {feature for feature, is_present in present.items() if is_present}

    def node_names(self, machine: int | None = None) -> list[str]:
        """n1, n2, ...: all of them, or the share that the machine of that number runs."""
        numbers = range(1, self.nodes + 1)
        return [f"n{node}" for node in numbers if machine in (None, self.machine_of(node))]

    def machine_of(self, node: int) -> int:
        return (node - 1) * self.machines // self.nodes + 1

    def render_slurm_conf(self, changes: Mapping[str, str]) -> str:
        settings = dict(SLURM_CONF)
        if not self.accounting:
            settings["AccountingStorageType"] = "accounting_storage/none"
        if self.configless:
            settings["SlurmctldParameters"] = "enable_configless"
        settings |= {**self.slurm_conf, **changes}
        lines = [f"{key}={value}\n" for key, value in settings.items()]
        for node in range(1, self.nodes + 1):
            machine = f"vm{self.machine_of(node)}"
            lines.append(
                f"NodeName=n{node} NodeHostname={machine} NodeAddr={machine} "
                f"Port={port_of(f'n{node}')} CPUs={self.node_cpus} RealMemory=8192\n"
            )
        return "".join(lines) + PARTITIONS

    def render(self) -> dict[str, str]:
        folder = self.conf_path.removesuffix("/slurm.conf")
        patience = "" if self.release == "bookworm" else "SystemdTimeout=30000\n"
        files = {
            self.conf_path: self.render_slurm_conf({}),
            CONFIG: PATIENT_CONFIG,
            f"{folder}/cgroup.conf": CGROUP_CONF + patience,
            f"{folder}/plugstack.conf": "include /usr/share/slurm-diag/plugstack.conf\n",
        }
        if self.configless:
            files["/etc/systemd/system/slurmctld.service.d/configless.conf"] = (
                f"[Unit]\nConditionPathExists=\n[Service]\nEnvironment=SLURM_CONF={self.conf_path}\n"
            )
            files["/etc/default/slurmd"] = "SLURMD_OPTIONS=--conf-server=vm1\n"
        return {**files, **self.files}


EPILOG = "/usr/libexec/slurm-diag/slurm-diag-epilog"
SITE_EPILOG = "/etc/slurm/epilog"
SITE_EPILOG_LOG = "/var/log/site-epilog"

CONTAINED = {
    "PrologFlags": "Contain",
    "JobContainerType": "job_container/tmpfs",
    "PrivateData": "accounts,jobs,usage,users",
    "Epilog": SITE_EPILOG,
}
CONTAINED_FILES = {
    SITE_EPILOG: f'#!/bin/sh\necho "$SLURM_JOB_ID" >>{SITE_EPILOG_LOG}\n',
    "/etc/slurm/job_container.conf": "".join(
        f"NodeName=n{node} AutoBasePath=true BasePath=/var/lib/slurm/tmp-n{node}\n"
        for node in range(1, Site.nodes + 1)
    ),
}

SITES = {
    site.name: site
    for site in (
        Site("default"),
        Site("cgroup-v1", release="bookworm", cgroup_version=1),
        Site("contained", release="bookworm", slurm_conf=CONTAINED, files=CONTAINED_FILES),
        Site(
            "minimal",
            release="bookworm",
            accounting=False,
            configless=True,
            slurm_conf={
                "ProctrackType": "proctrack/linuxproc",
                "TaskPlugin": "task/none",
                "JobAcctGatherType": "jobacct_gather/none",
            },
        ),
        Site("two-machines", machines=2, nfs_home=True),
        Site("twelve-nodes", nodes=12, node_cpus=2),
        Site("trixie", release="trixie"),
        Site(
            "contain-spank",
            release="trixie",
            slurm_conf={**CONTAINED, "SlurmdParameters": "config_overrides,contain_spank"},
            files=CONTAINED_FILES,
        ),
        Site(
            "run-in-job",
            release="trixie",
            slurm_conf={"PrologFlags": "Contain,RunInJob", "Epilog": SITE_EPILOG},
            files={SITE_EPILOG: f"#!/bin/sh\n{EPILOG} || true\n"},
        ),
    )
}

"""slurm-diag on finished jobs and arrays, its list, and what it refuses."""

import json
import time

import pytest
from command import USER, ask, ask_json, changed, prose, refusal, submit
from harness import Job, given

CRASH = Job("sh -c 'kill -SEGV $$' | cat", "--job-name=hidden-crash", "--diag-json")
SWEEP = """
    case $SLURM_ARRAY_TASK_ID in
        2 | 3) sh -c 'kill -SEGV $$' | cat ;;
        5) python3 -c 'import no_such_package' ;;
    esac
"""
OTHER_CLUSTER = """
mkdir -p /tmp/other && chown slurm /tmp/other
sed -e 's/^ClusterName=.*/ClusterName=other/' -e 's|/var/lib/slurm/slurmctld|/tmp/other/state|' \\
    -e 's|/var/log/slurm/slurmctld|/tmp/other/log|' -e '/^NodeName=/s/Port=17/Port=18/' \\
    /etc/slurm/slurm.conf >/tmp/other/slurm.conf
echo SlurmctldPort=6827 >>/tmp/other/slurm.conf
sacctmgr -i add cluster other
systemd-run --unit=other --uid=slurm -E SLURM_CONF=/tmp/other/slurm.conf slurmctld -D
"""


@pytest.mark.smoke
@given(CRASH)
def test_the_report_is_found_by_id_step_and_path(cluster, job):
    for name in (job.id, f"{job.id}.batch", f"{job.id}.0", f"{job.folder}/slurm-{job.id}.out"):
        assert ask(cluster, name).startswith(job.prose)
    assert ask_json(cluster, job.id)["verdict"] == job.json["verdict"]


@pytest.mark.quick
@given(CRASH)
def test_the_list_goes_by_the_report_not_by_slurms_state(cluster, job):
    listed = ask_json(cluster, "--failed --name hidden-crash --since 2h")["jobs"]
    assert {entry["name"] for entry in listed} == {"hidden-crash"}
    assert (listed[-1]["state"], listed[-1]["cause"]) == ("COMPLETED", "segmentation-fault")
    assert f"{job.id} hidden-crash COMPLETED" in ask(cluster, "")
    assert "hidden-crash" in ask(cluster, "-u user1", user="user2")
    assert "No jobs named hidden-crash" in ask(cluster, "--name hidden-crash", user="user2")


@given(CRASH)
def test_colour_only_on_a_terminal(cluster, job):
    def coloured(variables, command):
        return "\033[" in cluster.run(f"{variables} TERM=xterm {command}", user=USER)

    on_terminal = f"script -qec 'slurm-diag {job.id}' /dev/null"
    assert coloured("", on_terminal)
    assert not coloured("NO_COLOR=1", on_terminal)
    assert not coloured("", f"slurm-diag {job.id}")


@given(Job("exit 3"))
def test_a_report_is_untrusted_text(cluster, job):
    forged = r"printf '\033]0;owned\007 password=hunter2hunter2\n'"
    cluster.run(f"{forged} >>{job.folder}/slurm-{job.id}.diag", user=USER)
    for text in (ask(cluster, job.id), ask(cluster, f"--json {job.id}")):
        assert "password=" in text
        assert "hunter2" not in text
        assert "\033" not in text
        assert "u001b" not in text


@pytest.mark.quick
@given(Job("python3 -c 'import no_such_package'", "--diag=never"))
def test_without_a_report_accounting_and_the_log_speak(cluster, job):
    answer = ask_json(cluster, job.id)
    assert (answer["source"], answer["verdict"]["cause"]) == ("accounting", "missing-package")
    assert "accounting" in ask(cluster, job.id)


@given(Job("exit 3", "--diag=never"))
def test_root_reads_a_log_with_its_owners_rights(cluster, job):
    secret = f"{job.folder}/for-root"
    cluster.run(f"umask 077; echo 'Error: for root alone' >{secret}")
    cluster.run(f"ln -sf {secret} {job.folder}/slurm-{job.id}.out", user=USER)
    text = ask(cluster, job.id, user="root")
    assert "Permission denied" in text
    assert "for root alone" not in text


@pytest.mark.quick
@given(Job(SWEEP, "--array=1-6"))
def test_an_array_is_grouped_by_cause(cluster, job):
    answer = ask_json(cluster, job.id)
    groups = [(group["cause"], group["indexes"]) for group in answer["groups"]]
    assert groups == [("segmentation-fault", "2-3"), ("missing-package", "5"), ("ok", "1,4,6")]
    assert answer["elapsed_ms"]
    assert answer["resubmit"] == "2-3,5"
    assert f"sbatch --array=2-3,5 {job.folder}/job.sh" in ask(cluster, job.id)
    assert ask_json(cluster, f"{job.id}_5")["verdict"]["cause"] == "missing-package"


@given(Job("exit 3", command="sbatch -n1 : -n1 job.sh"))
def test_a_component_gives_its_leaders_report(cluster, job):
    assert ask(cluster, f"{job.id}+1").startswith(job.prose)


@pytest.mark.long
@pytest.mark.disturbs
def test_after_the_controller_has_forgotten(cluster):
    by_line, by_script, unreported, array = cluster.run_jobs(
        Job("exit 3", "--job-name=two words", "-o", "a/%j.log", before="mkdir a"),
        Job("#SBATCH -o b/%x-%j.log\nexit 4", before="mkdir b"),
        Job("#SBATCH -o c.log\nno-such-program", "--diag=never"),
        Job("exit 1", command="scancel $(sbatch --parsable --hold --array=3-9,20 job.sh)"),
    )
    with cluster.reconfigured(MinJobAge="2"):
        for job in (by_line, by_script, unreported, array):
            cluster.wait_until(f"! scontrol show job {job.id}")
        for job in (by_line, by_script):
            assert ask(cluster, job.id).startswith(prose(*job.reports.values()))
        assert ask_json(cluster, unreported.id)["verdict"]["cause"] == "command-not-found"
        assert ask_json(cluster, array.id)["resubmit"] == "3-9,20"
        assert ask_json(cluster, f"{array.id}_4")["verdict"]["cause"] == "cancelled"


@pytest.mark.quick
def test_unknown_ids_get_one_line(cluster):
    assert "no job 9999999" in refusal(cluster, "slurm-diag 9999999")
    assert "not a job id" in refusal(cluster, "slurm-diag 12x")
    assert "no user" in refusal(cluster, "slurm-diag -u nobody-here")
    assert "--since" in refusal(cluster, "slurm-diag --since soon")
    assert "elsewhere" in refusal(cluster, "slurm-diag -M elsewhere")
    assert "SLURM_CONF" in refusal(cluster, "SLURM_CONF=/nowhere slurm-diag 1")
    assert "cannot be used" in refusal(cluster, "SLURM_CONF=/etc/passwd slurm-diag 1")
    assert "Examples" in cluster.run("SLURM_CONF=/nowhere slurm-diag --help", user=USER)


@pytest.mark.long
@pytest.mark.disturbs
def test_a_private_job_gets_one_line(cluster):
    conf = "/etc/slurm/slurmdbd.conf"
    restart = (
        "; systemctl restart slurmdbd; until ss -Htln sport = 6819 | grep -q .; do sleep 1; done"
    )
    private = changed(
        cluster, f"echo PrivateData=jobs >>{conf}{restart}", f"sed -i '$d' {conf}{restart}"
    )
    with private, cluster.reconfigured(PrivateData="jobs"):
        job = submit(cluster, "--hold")
        assert f"no job {job} that you may see" in refusal(cluster, f"slurm-diag {job}", "user2")
        assert "on hold" in ask(cluster, job)


@pytest.mark.long
@pytest.mark.disturbs
@pytest.mark.parametrize(
    ("stop", "start"),
    [("stop slurmctld", "start slurmctld"), ("kill -s STOP slurmctld", "kill -s CONT slurmctld")],
    ids=["dead", "hung"],
)
def test_an_unreachable_controller_gets_one_line_soon(cluster, stop, start):
    job = cluster.run_job(Job("exit 3"))
    cluster.run(f"systemctl {stop}")
    try:
        began = time.monotonic()
        assert "controller" in refusal(cluster, f"slurm-diag {job.id}")
        assert time.monotonic() - began < 25, "libslurm alone retries for MessageTimeout"
        assert ask(cluster, f"{job.folder}/slurm-{job.id}.out").startswith(job.prose)
    finally:
        cluster.run(f"systemctl {start}")
        cluster.wait_until("scontrol ping")


@pytest.mark.long
@pytest.mark.disturbs
def test_another_cluster(cluster):
    remove = "systemctl stop other; sacctmgr -i delete cluster other; rm -r /tmp/other"
    with changed(cluster, OTHER_CLUSTER, remove):
        cluster.wait_until("squeue -M other")
        job = submit(cluster, "-M other --hold -J far-away")
        assert "far-away" in ask(cluster, "-M other")
        assert "far-away" not in ask(cluster, "")
        assert "on hold" in ask(cluster, f"-M other {job}")
        cluster.run(f"scancel -M other {job}")
        cluster.wait_until(f"sacct -M other -j {job} | grep CANCELLED")


def doctor(cluster, user):
    done = cluster.attempt("slurm-diag doctor --json", user=user)
    return done.code, {check["topic"]: check for check in json.loads(done.stdout)["checks"]}


@pytest.mark.smoke
def test_doctor_passes_a_working_node(cluster):
    for user in (USER, "root"):
        code, checks = doctor(cluster, user)
        assert [check for check in checks.values() if check["grade"] == "fault"] == []
        assert code == 0
        assert {checks[topic]["grade"] for topic in ("plugin", "taskstats", "config")} == {"ok"}
    assert checks["slurmd"]["finding"] == "it has loaded the plugin"
    assert "epilog" not in checks


@pytest.mark.long
@pytest.mark.disturbs
def test_doctor_gives_the_fix_for_each_fault(cluster):
    broken = {
        "/etc/slurm/plugstack.conf": "",
        "/etc/slurm-diag/config.toml": "deadline = [",
        "/etc/slurm-diag/disabled": "",
    }
    with cluster.replaced(broken):
        code, checks = doctor(cluster, USER)
        cluster.restart_slurmd()
    try:
        assert doctor(cluster, "root")[1]["slurmd"]["fix"] == "Restart slurmd."
    finally:
        cluster.restart_slurmd()
    assert code == 1
    assert "include /usr/share/slurm-diag/plugstack.conf" in checks["plugin"]["fix"]
    assert (checks["config"]["grade"], checks["switch"]["grade"]) == ("fault", "fault")

"""What the epilog finds when it looks at the script, other logs and the paths that errors name."""

import pytest
from harness import Job, cases, given

READ = "python3 -c 'open(\"{}\")'"
BROKEN = "#!/usr/bin/python3\nimport absent_package\n"


@pytest.mark.quick
@cases(
    "job, cause, words",
    near_name=(
        Job(READ.format("data/in.csv"), files={"Data/in.csv": ""}),
        "file-not-found",
        ["no folder data", "similar name beside it: Data"],
    ),
    after_cd=(
        Job("mkdir run; cd run; cat in.csv", files={"in.csv": ""}),
        "file-not-found",
        ["nothing named in.csv in {folder}/run", "does exist in {folder}"],
    ),
    local_disk=(
        Job("cat /var/tmp/made-on-login-node"),
        "file-not-found",
        ["probably on another machine"],
    ),
    list_from_windows=(
        Job('while read -r f; do cat "$f"; done <list', files={"list": b"in\r\n", "in": ""}),
        "windows-line-endings",
        ["list has Windows line endings", "sed -i"],
    ),
    not_executable=(
        Job("./fit", before="echo true >fit"),
        "permission-denied",
        ["rw-r--r--", "chmod u+x {folder}/fit"],
    ),
    closed_folder=(
        Job(READ.format("/root/data.csv")),
        "permission-denied",
        ["may not enter the folder /root", "belongs to root"],
    ),
    own_module=(
        Job("python3 bin/fit.py", files={"bin/fit.py": "import src.model", "src/model.py": ""}),
        "missing-package",
        ["There is {folder}/src", "export PYTHONPATH={folder}:"],
    ),
    near_command=(Job("pyhton3 -V"), "command-not-found", ["does have python3"]),
    command_in_folder=(
        Job("solve", before="echo true >solve; chmod +x solve"),
        "command-not-found",
        ["./solve"],
    ),
    sourced_from_windows=(
        Job("set -e; source env.sh", files={"env.sh": b"X=1\r\n\r\n"}),
        "windows-line-endings",
        ["env.sh", "sed -i"],
    ),
    called_from_windows=(
        Job("./run.sh", before=r"printf '#!/bin/sh\r\ntrue\r\n' >run.sh; chmod +x run.sh"),
        "windows-line-endings",
        ["run.sh", "sed -i"],
    ),
    long_dash=(
        Job("python3 \u2013\u2013version"),
        "bad-characters",
        ["long dash", "sed -i '2s/"],
    ),
    ignored_directive=(
        Job("set -e\n#SBATCH --mem=1G\npython3 -c 'b\"x\" * (400 << 20)'"),
        "out-of-memory",
        ["after the first command"],
    ),
    too_many_ranks=(
        Job("mpirun.openmpi -np 6 true", "--ntasks=2"),
        "task-mismatch",
        ["starts 6 processes, but the job has 2 tasks", "$SLURM_NTASKS"],
    ),
    too_many_tasks=(
        Job("srun -n 6 true", "--ntasks=2"),
        "task-mismatch",
        ["starts 6 processes, but the job has 2 tasks", "$SLURM_NTASKS"],
    ),
)
def test_report_says_what_is_true_now(job, cause, words):
    assert job.cause == cause
    for phrase in words:
        assert phrase.format(folder=job.folder) in job.prose


@pytest.mark.quick
@cases(
    "job, log",
    whole_script=(Job("exec >all.txt 2>&1; python3 fit.py", files={"fit.py": BROKEN}), "all.txt"),
    called_script=(
        Job("bash inner.sh", files={"inner.sh": "python3 fit.py 2>inner.err", "fit.py": BROKEN}),
        "inner.err",
    ),
    per_task=(
        Job(
            "srun -e task-%t.err bash -c '[ $SLURM_PROCID = 0 ] || exec python3 fit.py'",
            "--ntasks=2",
            files={"fit.py": BROKEN},
        ),
        "task-1.err",
    ),
)
def test_the_failing_programs_own_log_is_read(job, log):
    assert job.cause == "missing-package"
    assert log in job.prose


@pytest.mark.long
@given(
    Job(
        "D=logs/$SLURM_JOB_ID; mkdir -p $D; python3 fit.py >$D/fit.log 2>&1; echo finished",
        files={"fit.py": BROKEN},
    )
)
def test_a_redirected_failure_is_found_although_the_script_ends_well(job):
    assert (job.state, job.cause) == ("COMPLETED", "missing-package")
    assert "fit.log" in job.prose


@given(
    Job(
        "[ -e done ] || python3 fit.py 2>fit.log; exit 3",
        files={"fit.py": BROKEN},
        before="python3 fit.py 2>fit.log || touch done; touch -d yesterday fit.log",
    )
)
def test_a_log_from_an_earlier_job_is_not_read(job):
    assert job.cause != "missing-package"
    assert "absent_package" not in job.report


@pytest.mark.smoke
@given(Job("true", "--output=kept.out", before="echo old >kept.out; chmod 444 kept.out"))
def test_an_unopenable_output_is_explained_and_left_alone(job):
    assert job.cause == "output-not-writable"
    assert f"chmod u+w {job.folder}/kept.out" in job.prose
    assert job.text("kept.out") == "old\n"


@pytest.fixture
def small_disk(cluster):
    """Mounts an 8 MiB ext4 at /small, on which user1 may be given a quota."""

    def mount(*, blocks=0, files=0):
        cluster.run(f"""
            modprobe -a loop quota_v2
            truncate -s 8M /root/small.img; mkfs.ext4 -qF -m0 -N 64 -O quota /root/small.img
            mkdir -p /small; mount -o loop,usrquota /root/small.img /small; chmod 1777 /small
            set_quota "$(findmnt -no SOURCE /small)" "$(id -u user1)" {blocks} {files}""")

    yield mount
    cluster.run("umount /small; rm /root/small.img")


FILL = "cat /dev/zero >/small/big"
CREATE = "for i in {1..99}; do : >/small/$i || exit; done"


@pytest.mark.disturbs
@pytest.mark.long
@pytest.mark.site("default")
@pytest.mark.parametrize(
    ("script", "quota", "cause", "words"),
    [
        (FILL, {}, "disk-full", "The filesystem /small is full"),
        (f"cd /small; {FILL} 2>/dev/null", {}, "disk-full", "The filesystem /small is full"),
        (CREATE, {}, "disk-full", "inodes are used"),
        (FILL, {"blocks": 2048}, "disk-quota", "of 2 MiB"),
        (CREATE, {"files": 10}, "disk-quota", "10 of 10"),
    ],
    ids=["blocks", "unlogged", "inodes", "quota", "quota-of-files"],
)
def test_a_full_disk_is_measured(cluster, small_disk, script, quota, cause, words):
    small_disk(**quota)
    job = cluster.run_job(Job(script))
    assert job.cause == cause
    assert words in job.prose.replace(".0 MiB", " MiB")

"""Mistakes in a script's own commands get the fix for that very mistake."""

import pytest
from harness import Job, cases, given

NEEDS_B = "import argparse; p = argparse.ArgumentParser(); p.add_argument('--b', required=True)"
CATCHES = "import traceback\ntry: open('cache')\nexcept OSError: traceback.print_exc()"


@pytest.mark.quick
@cases(
    "job, cause, words",
    blank_after_backslash=(
        Job("python3 p.py \\ \n  --b 2", files={"p.py": f"{NEEDS_B}; p.parse_args()"}),
        "script-syntax",
        "has a blank after its `\\`",
    ),
    blanks_round_equals=(Job("set -e\nN = 5"), "script-syntax", "`N=VALUE`"),
    bash_in_sh=(Job("#!/bin/sh\na=(1 2)\n"), "script-syntax", "#!/bin/bash"),
    kills_itself=(Job("trap 'kill 0' EXIT\nsleep 100 &\nsleep 1"), "killed", "kill $(jobs -p)"),
    cpu_limit=(Job("ulimit -t 1\nsha256sum /dev/zero"), "resource-limit", "ulimit -t 1"),
    discards_errors=(
        Job("python3 -c 'import nothing' >/dev/null 2>&1"),
        "unknown",
        "Remove the redirection to /dev/null",
    ),
    plain_wait=(
        Job("python3 -c 'import nothing' &\nwait"),
        "missing-package",
        "A plain `wait` always succeeds",
    ),
    beside_the_script=(
        Job("set -e\nsource $(dirname $0)/settings.sh", files={"settings.sh": "A=1"}),
        "file-not-found",
        "$SLURM_SUBMIT_DIR",
    ),
    no_interpreter=(Job("#!/bin/bsh\ntrue\n"), "command-not-found", "asks for /bin/bsh"),
    python_in_bash=(Job("import os\nprint(os.getcwd())"), "script-syntax", "a Python program"),
    prompts=(Job("set -e\nread -p 'Sample: ' s"), "needs-input", "read -p"),
    counts_from_zero=(Job("set -e\ni=0\n((i++))\necho next"), "application-error", "i=$((i + 1))"),
    false_test=(Job("set -e\ntest -d results\necho next"), "application-error", "test -d results"),
    ends_on_a_test=(
        Job("echo done\n[[ -f core ]] && echo crashed"),
        "application-error",
        "its last line is a test that was false",
    ),
    exits_before_a_test=(
        Job("[ -f in ] || exit 1\n[ -f core ] && echo crashed"),
        "unknown",
        "probably here",
    ),
    no_argument=(Job("S=${1:?usage: job.sh SAMPLE}"), "bad-arguments", "argument number 1"),
    no_functions=(Job("source lib.sh\nrun_all"), "file-not-found", "could not find lib.sh"),
    prints_versions=(Job("nvcc --version\nsleep 1"), "ok", "no failure was seen"),
    needs_the_tool=(Job("nvcc --version\nnvcc a.cu\nsleep 1"), "command-not-found", "nvcc"),
    saves_no_results=(
        Job("python3 -V\ncp results /var/tmp\npython3 -V"),
        "file-not-found",
        "could not find results",
    ),
    stale_input=(Job("cp new.in run.in\npython3 -V"), "ok", "cannot stat 'new.in'"),
    fails_after_a_harmless_error=(
        Job("mv out out.old\npython3 -c 'open(\"in.dat\")'"),
        "file-not-found",
        "could not find in.dat",
    ),
    fails_silently_after_one=(
        Job("cat /etc/absent-release\npython3 -c 'exit(3)'"),
        "unknown",
        "python3 exited with code 3",
    ),
    fails_for_an_empty_value=(
        Job("N=$(cat size.txt)\npython3 -c 'import sys; sys.argv[1]' $N"),
        "file-not-found",
        "could not find size.txt",
    ),
    fails_after_printing_no_value=(
        Job("echo last run: $(cat last.txt)\npython3 -c '{}[1]'"),
        "application-error",
        "KeyError",
    ),
    fails_silently_after_printing_none=(
        Job("echo limit: $(cat /sys/fs/absent)\npython3 -c 'exit(3)'"),
        "unknown",
        "python3 exited with code 3",
    ),
    fails_after_keeping_no_value=(
        Job("N=$(cat last.txt)\necho \"last run: $N\"\npython3 -c '{}[1]'"),
        "application-error",
        "KeyError",
    ),
    is_no_array=(
        Job("wc -l part${SLURM_ARRAY_TASK_ID}.txt", files={"part1.txt": ""}),
        "file-not-found",
        "#SBATCH --array=",
    ),
    asks_for_no_cpus=(
        Job("python3 p.py --b $SLURM_CPUS_PER_TASK", files={"p.py": f"{NEEDS_B}; p.parse_args()"}),
        "bad-arguments",
        "needs $SLURM_CPUS_PER_TASK, which was empty",
    ),
    lacks_braces=(Job("S=a\nwc -l $S_R1.fq"), "file-not-found", "as $S_R1.fq, so a variable"),
    fails_through_a_filter=(
        Job("python3 -c 'open(\"x.h5\")' 2>&1 | sed 's/^/[first stage] /'"),
        "file-not-found",
        "a pipeline's exit code",
    ),
    fails_through_tail=(
        Job("python3 -c 'import nothing' 2>&1 | tail -n 20\necho done"),
        "missing-package",
        "a pipeline's exit code",
    ),
    fails_deep_in_a_pipeline=(
        Job(
            "bash a.sh |& tail\necho done", files={"a.sh": "python3 -c 'import nothing'; echo end"}
        ),
        "missing-package",
        "nothing",
    ),
    logs_a_caught_error_through_a_pipe=(
        Job("python3 a.py 2>&1 | tail\necho done", files={"a.py": CATCHES}),
        "ok",
        "no failure was seen",
    ),
    logs_one_after_a_quiet_pipeline=(
        Job(
            "cat a.py absent 2>/dev/null | wc -l\npython3 a.py 2>&1 | tail", files={"a.py": CATCHES}
        ),
        "ok",
        "no failure was seen",
    ),
    logs_one_after_a_quiet_probe=(
        Job("python3 -m cupy 2>/dev/null\npython3 a.py 2>&1 | tail", files={"a.py": CATCHES}),
        "ok",
        "no failure was seen",
    ),
    misses_a_command_in_a_pipeline=(
        Job("samtools view a.bam 2>&1 | tail\necho done"),
        "command-not-found",
        "samtools",
    ),
    goes_on_after_an_exit_code=(
        Job("python3 -c 'exit(\"all samples filtered out\")'\necho done"),
        "ok",
        "exited with code 1, and the script went on",
    ),
    expects_an_exit_code=(Job("python3 -c 'exit(2)' || true\necho done"), "ok", "ok (likely)"),
    is_cut_short_by_head=(
        Job("python3 -c 'for i in range(10**6): print(i)' 2>&1 | head -1\necho done"),
        "ok",
        "no failure was seen",
    ),
    has_a_decimal=(Job("x=1.5\necho $((x * 2))"), "script-syntax", "awk"),
    lists_packages=(Job("pip list\nsleep 1"), "ok", "no failure was seen"),
    complains_in_its_own_words=(
        Job("printf 'b\\na\\n' | sort -c"),
        "application-error",
        "that program's own message",
    ),
    runs_without_modules=(
        Job("module load gcc\npython3 -c 'print(1); exit(3)'"),
        "command-not-found",
        "(possible;",
    ),
    step_memory=(Job("srun --mem=2G true"), "bad-arguments", "on the srun line"),
    step_time=(
        Job("srun --time=1 sh -c 'while sleep 2; do echo step; done'"),
        "time-limit",
        "--time on the srun line",
    ),
    tries_first=(
        Job("if python3 -c 'import cupy'; then echo GPU; fi\npython3 -c 'print(1)'"),
        "ok",
        "no failure was seen",
    ),
    has_no_cache=(Job("cp cache.db . || echo afresh\nsleep 1"), "ok", "no failure was seen"),
    shows_help=(Job("python3 -m json.tool --help"), "ok", "no failure was seen"),
    leaves_a_helper=(Job("mkfifo p; cat p &\nsleep 8"), "ok", "left cat in the background"),
    timeout_aborts=(Job("timeout -s ABRT 1 sleep 30; echo done"), "ok", "no failure was seen"),
)
def test_script_mistake(job, cause, words):
    assert job.cause == cause
    assert words in job.prose


@pytest.mark.quick
@given(Job("wc -l part$SLURM_CPUS_PER_TASK.txt", "--cpus-per-task=2"))
def test_variable_that_was_set_is_not_called_empty(job):
    assert job.cause == "file-not-found"
    assert "--cpus-per-task" not in job.prose


@pytest.mark.quick
@given(Job("S=$(sed -n ${SLURM_ARRAY_TASK_ID}p list)\nwc -l $S.fq", "-a2", files={"list": "a"}))
def test_array_task_past_the_end_of_its_list(job):
    (report,) = job.reports.values()
    assert "the list has an entry for 2" in " ".join(report.split())

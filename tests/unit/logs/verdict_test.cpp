#include <fmt/format.h>
#include <sys/wait.h>

#include "common/strings.h"
#include "epilog/diagnose/diagnose.h"
#include "tests/fuzz/log_properties.h"
#include "tests/unit/catch.h"
#include "tests/unit/scratch.h"

namespace diag {
namespace {

const std::string uncaught =
    "Traceback (most recent call last):\n"
    "  File \"/w/fit.py\", line 9, in <module>\n"
    "    load('Permission denied')\n"
    "KeyError: 'bmi'\n";
const std::string caught =
    "Traceback (most recent call last):\n"
    "  File \"/w/fit.py\", line 4, in load\n"
    "KeyError: 'bmi'\n";
const std::string time_limit =
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2024-04-20T09:09:37 DUE TO TIME LIMIT ***\n";

std::string work(int lines) {
  std::string text;
  for (int i = 0; i < lines; ++i) text += fmt::format("iteration {} took 2 s\n", i);
  return text;
}

Facts facts_of(const std::string& text, std::optional<int> exit_code) {
  Facts facts{.source = Source::logs, .logs = {scan_text(text)}};
  if (exit_code) facts.job.status = W_EXITCODE(*exit_code, 0);
  return facts;
}

std::string_view cause_in(const Facts& facts) {
  const auto verdict = judge_logs(facts);
  return verdict ? info(verdict->cause).id : "none";
}

std::string_view cause_in(const std::string& text, std::optional<int> exit_code) {
  return cause_in(facts_of(text, exit_code));
}

// A job that exits 0, in which the given programs exit 1 when `text` has been written.
Facts recorded(const std::string& text, const std::string& rest,
               const std::vector<std::string>& programs) {
  const testing::Scratch folder;
  folder.write("log", text + rest);
  const auto offset = static_cast<Bytes>(text.size());
  Facts facts{.logs = {built_in_scanner().scan_parts(folder / "log", {0, {offset}})}};
  facts.job.status = 0;
  StepRecord step{.step_id = kBatchStep, .coverage = {.exits = true}};
  for (const auto& name : programs) {
    step.failures.push_back({.pid = 5,
                             .name = name,
                             .status = W_EXITCODE(1, 0),
                             .ended = 42,
                             .offsets = {offset, offset}});
  }
  facts.summary.steps.push_back(step);
  return facts;
}

TEST_CASE("an uncaught traceback is the cause whatever the exit code; a caught one is not") {
  const std::optional<int> code = GENERATE(std::optional<int>(), std::optional(0));
  CHECK(cause_in(uncaught + "finished\n", code) == "application-error");
  CHECK(cause_in(caught + work(3), code) == "none");
  CHECK(cause_in(uncaught + "retrying in 5 s\n" + work(3), code) == "none");
  CHECK(cause_in("Exception ignored in: <f>\n" + uncaught, code) == "none");
}

TEST_CASE("the exception is quoted first, then the user's own frame") {
  const auto verdict =
      judge_logs(facts_of(uncaught + "cat: out.csv: No such file or directory\n", 1));
  REQUIRE(verdict);
  CHECK(verdict->evidence.at(0).text == "KeyError: 'bmi'");
  CHECK(verdict->evidence.at(1).line == 2);
}

TEST_CASE("a chain of exceptions is named by the one that says most") {
  const auto chain = [](const std::string& first, const std::string& last) {
    return fmt::format(
        "{0}{1}\n\nDuring handling of the above exception, another exception "
        "occurred:\n\n{0}{2}\n",
        "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n", first, last);
  };
  const std::string full = "OSError: [Errno 28] No space left on device";
  CHECK(cause_in(chain(full, "RuntimeError: saving failed"), 1) == "disk-full");
  CHECK(cause_in(chain("FileNotFoundError: [Errno 2] No such file or directory: 'c'", full), 1) ==
        "disk-full");
}

TEST_CASE("the cause is the earliest fault that explains the rest") {
  CHECK(cause_in("ERROR: Unable to locate a modulefile for 'R'\n" + work(50) +
                     "job: line 9: Rscript: command not found\n",
                 127) == "module-not-found");
  CHECK(cause_in("job: line 8: 16736 Illegal instruction ./a\n" + work(20) +
                     "FileNotFoundError: [Errno 2] No such file or directory: 'k.txt'\n",
                 1) == "illegal-instruction");
  CHECK(cause_in("RuntimeError: Connection reset by peer\nRuntimeError: CUDA out of memory.\n"
                 "srun: error: n1: task 0: Killed\n",
                 137) == "gpu-out-of-memory");
}

TEST_CASE("an early error that the job worked past does not explain a later one") {
  CHECK(cause_in("job: line 3: lscpu2: command not found\n" + work(50) + uncaught, 1) ==
        "application-error");
  CHECK(cause_in("WARN cannot read cache: Permission denied\n" + uncaught, 1) ==
        "application-error");
  const std::string no_tool = "job: line 3: lscpu2: command not found\n";
  CHECK(cause_in(no_tool + "job: line 4: 12 Segmentation fault ./a\n", 139) ==
        "segmentation-fault");
  CHECK(cause_in(no_tool + "cp: error writing 'a': No space left on device\n", 1) == "disk-full");
  CHECK(cause_in(uncaught + work(50) + time_limit, 143) == "time-limit");
}

TEST_CASE("a missing command may or may not be why a later program misses its input") {
  const std::string no_tool = "job: line 3: mesher: command not found\n";
  const std::string no_file = "FileNotFoundError: [Errno 2] No such file or directory: 'm.dat'\n";
  CHECK(judge_logs(facts_of(no_tool, 127)).value().confidence == Confidence::likely);
  const auto verdict = judge_logs(facts_of(no_tool + no_file, 1));
  REQUIRE(verdict);
  CHECK(verdict->cause == Cause::command_not_found);
  CHECK(verdict->confidence == Confidence::possible);
}

TEST_CASE("a failed set-up is blamed only as far as it can explain what followed") {
  const std::string no_module = "ERROR: Unable to locate a modulefile for 'viewer'\n";
  const auto confidence_with = [&](const std::string& error) {
    return judge_logs(facts_of(no_module + error, 1)).value().confidence;
  };
  CHECK(confidence_with("job: line 9: viewer: command not found\n") == Confidence::likely);
  CHECK(confidence_with("ImportError: libblas.so: undefined symbol: dgemm_\n") ==
        Confidence::possible);
  const std::string no_script = "python: can't open file '{}': [Errno 2] No such file or directory";
  CHECK(cause_in(no_module + fmt::format(fmt::runtime(no_script), "src/fit.py"), 2) ==
        "file-not-found");
  CHECK(cause_in(no_module + fmt::format(fmt::runtime(no_script), "/bin/view.py"), 2) ==
        "module-not-found");
}

TEST_CASE("a generic exception is only possible beside an error that names a cause") {
  const std::string denied = "open cache.db: Permission denied\n" + work(6);
  CHECK(judge_logs(facts_of(uncaught, 1)).value().confidence == Confidence::likely);
  CHECK(judge_logs(facts_of(denied + uncaught, 1)).value().confidence == Confidence::possible);
}

TEST_CASE("a usage text is a failure only if it is all that the job did") {
  const std::string usage = "Usage: heat NX NY\n  -t INT   threads [1]\n  -s INT   seed [0]\n";
  CHECK(cause_in(usage, 0) == "bad-arguments");
  CHECK(cause_in(usage + work(3), 0) == "none");
  CHECK(cause_in(work(20) + usage, 0) == "none");
}

TEST_CASE("an unknown program's closing complaint is quoted, if the job failed") {
  const std::string log = work(3) + "no samples passed QC\n";
  const auto verdict = judge_logs(facts_of(log, 1));
  REQUIRE(verdict);
  CHECK(verdict->confidence == Confidence::possible);
  CHECK(verdict->evidence.at(0).text == "no samples passed QC");
  CHECK(cause_in(log, 0) == "none");
  CHECK(cause_in(log, std::nullopt) == "none");
  CHECK(cause_in(work(3), 1) == "none");
}

TEST_CASE("the words of an unknown program's error give a possible cause") {
  const auto verdict = judge_logs(facts_of("ERROR: negative density in cell 12\n", 1));
  REQUIRE(verdict);
  CHECK(verdict->cause == Cause::numerical);
  CHECK(verdict->confidence == Confidence::possible);
}

TEST_CASE("an error far from a silent failure is only possible") {
  const auto verdict = judge_logs(facts_of("open: Too many open files\n" + work(100), 1));
  REQUIRE(verdict);
  CHECK(verdict->confidence == Confidence::possible);
  CHECK(cause_in("open: Permission denied\n" + work(100), 1) == "none");
}

TEST_CASE(
    "what fails after Slurm's ending is its consequence; what failed just before is its cause") {
  CHECK(cause_in(work(5) + time_limit + uncaught, 143) == "time-limit");
  CHECK(cause_in(work(5) + uncaught + time_limit, 143) == "application-error");
}

TEST_CASE("only the last attempt in an appended log counts") {
  CHECK(cause_in("training\n" + time_limit + "training\n" + uncaught, 1) == "application-error");
  CHECK(cause_in(work(3) + time_limit + work(20), 0) == "none");
  std::string stopping;
  for (int i = 0; i < 16; ++i) stopping += fmt::format("worker {} got SIGTERM\n", i);
  CHECK(cause_in(work(3) + time_limit + stopping, 0) == "time-limit");
  CHECK(cause_in("Job 11 started\n" + uncaught + "Job 12 started\n" + work(2), 0) == "none");
  CHECK(cause_in("sample 1\n" + uncaught + "sample 2\n" + work(2), 0) == "application-error");
}

TEST_CASE("separate stdout and stderr are read as one job's") {
  Facts facts = facts_of(work(30) + "ERROR: NaN detected in pressure\n", 1);
  facts.logs.push_back(scan_text("MPI_ABORT was invoked on rank 0\n"));
  facts.logs.back().role = LogFile::Role::err;
  CHECK(cause_in(facts) == "numerical");
}

TEST_CASE("exit records decide whether an error was fatal") {
  const auto verdict = judge_logs(recorded(caught, work(40), {"python3"}));
  REQUIRE(verdict);
  CHECK(verdict->at == 42);
  CHECK(cause_in(recorded(uncaught, "finished\n", {})) == "none");
  CHECK(cause_in(recorded(uncaught, "finished\n", {"grep"})) == "none");
  CHECK(cause_in(recorded(work(1), uncaught, {"python3"})) == "none");
  CHECK(cause_in(recorded(caught + work(40), "", {"python3"})) == "none");
}

TEST_CASE("a failed cd counts only once harm follows") {
  const std::string cd = "job: line 2: cd: run7: No such file or directory\n";
  CHECK(cause_in(recorded(cd, work(3), {})) == "none");
  const auto verdict =
      judge_logs(recorded(cd + "job: line 3: ./a: No such file or directory\n", "", {"bash"}));
  REQUIRE(verdict);
  CHECK(verdict->headline == "could not change to the folder run7");
}

TEST_CASE("a probe of the named path adds its check, its advice and what it shows") {
  Facts facts = facts_of("job: line 3: ./a.sh: No such file or directory\n", 127);
  facts.probes = {{.subject = "other", .text = "Not this."},
                  {.subject = "./a.sh",
                   .shows = Cause::windows_line_endings,
                   .text = "It has CRLF.",
                   .advice = {{"Convert it."}}}};
  const auto verdict = judge_logs(facts);
  REQUIRE(verdict);
  CHECK(verdict->cause == Cause::windows_line_endings);
  CHECK(verdict->confidence == Confidence::likely);
  CHECK(verdict->checks == std::vector<std::string>{"It has CRLF."});
  CHECK(verdict->advice.at(0).text == "Convert it.");
}

TEST_CASE("an error that the job always worked on after does not hide a fault") {
  const std::string missing = "ERROR: failed to open tile.png: No such file or directory\n";
  const std::string quota = "cp: error writing 'a.h5': Disk quota exceeded\n";
  std::string routine;
  for (int i = 0; i < 6; ++i) routine += work(100) + missing;
  CHECK(cause_in(routine + work(100) + quota + routine, 1) == "disk-quota");
  CHECK(cause_in(routine + work(100) + uncaught + routine, 1) == "application-error");
  CHECK(cause_in(routine, 1) == "file-not-found");
  CHECK(cause_in(quota + work(100) + missing, 1) == "file-not-found");
}

TEST_CASE("a last line that only sounds like a complaint does not hide a fault") {
  const std::string rest = work(100) + "The last two samples could not be paired.\n";
  CHECK(cause_in(rest, 1) == "application-error");
  const auto verdict =
      judge_logs(facts_of("cp: error writing 'a.h5': Disk quota exceeded\n" + rest, 1));
  REQUIRE(verdict);
  CHECK(verdict->cause == Cause::disk_quota);
  CHECK(verdict->confidence == Confidence::possible);
}

TEST_CASE("a container's clean-up does not take the blame for the task inside it") {
  const std::string pyxis = "slurmstepd: error: pyxis: child 812 failed with error code: 1\n";
  CHECK(cause_in(uncaught + pyxis, 1) == "application-error");
  CHECK(cause_in("run.sh: line 4: 811 Segmentation fault  Rscript fit.R\n" + pyxis, 139) ==
        "segmentation-fault");
  CHECK(cause_in(pyxis, 1) == "container");
}

TEST_CASE("a name is captured though another alternative matches earlier in the line") {
  const auto verdict = judge_logs(facts_of("ModuleNotFoundError: No module named 'scanpy'\n", 1));
  REQUIRE(verdict);
  CHECK(verdict->headline.contains("scanpy"));
}

TEST_CASE("a command that was cut in two is the cause of its first half's refusal") {
  CHECK(cause_in("fit.py: error: the following arguments are required: --out\n"
                 "job.sh: line 3: --out: command not found\n",
                 127) == "script-syntax");
}

TEST_CASE("a compiler's words are not a command line's or a loader's") {
  CHECK(cause_in("a.c:8:2: error: too few arguments to function 'f'\n", 1) == "application-error");
  CHECK(cause_in("ld.lld: error: undefined symbol: main\n", 1) == "application-error");
}

TEST_CASE("starting in /tmp instead is no recovery") {
  const auto verdict = judge_logs(facts_of(
      "slurmstepd: error: couldn't chdir to `/nope': No such file or directory: going to /tmp "
      "instead\ncat: in.txt: No such file or directory\n",
      1));
  REQUIRE(verdict);
  CHECK(verdict->headline.contains("/nope"));
}

TEST_CASE("exit code 127 points to the missing command, though a pipeline wrote on") {
  const std::string log = "job.sh: line 4: sorter: command not found\n" + work(20);
  CHECK(cause_in(log, 127) == "command-not-found");
  CHECK(cause_in(log, 1) == "none");
}

TEST_CASE("the ranks that MPICH kills do not hide the one that crashed") {
  std::string log = "found no problem in the mesh\n";
  for (int rank = 0; rank < 28; ++rank) {
    log += fmt::format("=   RANK {} PID 7{} RUNNING AT cn1\n=   KILLED BY SIGNAL: {}\n", rank, rank,
                       rank == 0 ? "11 (Segmentation fault)" : "9 (Killed)");
  }
  CHECK(cause_in(log, 255) == "segmentation-fault");
}

TEST_CASE("a help text's guesses are not findings") {
  CHECK(cause_in("ERROR: the helper stopped\n"
                 "This may be because the input file does not exist on the node.\n",
                 1) == "application-error");
}

TEST_CASE("a script that lists its surroundings or its own text raises no alarm") {
  const std::string line = GENERATE(
      "Vulnerability Spec rstack overflow:   Not affected",
      " 1) SIGHUP  2) SIGINT  3) SIGQUIT  4) SIGILL  5) SIGTRAP",
      "echo \"FATAL: No space left on device\"", "print(f'Error: {path}: Permission denied')",
      "if err.errno == errno.ENOSPC:  # filesystem is full", "class FitError(Exception): pass");
  CHECK(cause_in(line + "\n" + work(2), 0) == "none");
}

TEST_CASE("an error that the job went on after is told, unless exit records clear it") {
  const std::string error = "ERROR: file in.dat does not exist\n";
  const auto doubted = diagnose(facts_of(error + work(40), 0));
  CHECK(doubted.verdict.cause == Cause::ok);
  CHECK(doubted.verdict.confidence == Confidence::possible);
  CHECK(doubted.notes.at(0).contains("on line 1: ERROR: file in.dat"));
  CHECK(diagnose(facts_of(work(40), 0)).verdict.confidence == Confidence::likely);
  CHECK_FALSE(unweighed_error(recorded(error, work(40), {})));
}

TEST_CASE("a failed build explains the missing program, however much later") {
  const std::string missing = work(100) + "error: execve(): heat: No such file or directory\n";
  CHECK(cause_in("heat.c:12:3: error: 'n' undeclared\n" + missing, 127) == "application-error");
  CHECK(cause_in("heat.c:5:10: fatal error: mpi.h: No such file or directory\n" + missing, 127) ==
        "file-not-found");
  CHECK(cause_in("probe.c:1:9: error: 'avx512' undeclared\n" + work(20), 0) == "none");
}

TEST_CASE("an argument that is neither data nor a file is a missing file") {
  const std::string frames = "Traceback (most recent call last):\n  File \"a.py\", line 3, in f\n";
  CHECK(cause_in(frames + "json.decoder.JSONDecodeError: Expecting value: line 1 column 1\n" +
                     "During handling of the above exception, another exception occurred:\n" +
                     frames + "FileNotFoundError: [Errno 2] No such file or directory: 'a.json'\n",
                 1) == "file-not-found");
}

TEST_CASE("a path after a progress bar is no sign of Windows line endings") {
  const std::string bar = GENERATE("\r 0%| | 0/1 [00:00<?, ?it/s]\r    \r", "\rstep 3/10\r");
  CHECK(cause_in(bar + "/w/base.py:3: UserWarning: may give invalid results\n" + uncaught, 1) ==
        "application-error");
  CHECK(cause_in("cat: /data/run1\r/in.dat: No such file or directory\n", 1) ==
        "windows-line-endings");
}

TEST_CASE("a function that bash cannot import is not the script's mistake") {
  CHECK(cause_in("-bash: setup: line 0: syntax error near unexpected token `;'\n"
                 "-bash: error importing function definition for `setup'\n" +
                     work(3),
                 0) == "none");
}

TEST_CASE("a job's description by scontrol is not work that outlives an error") {
  std::string text = "ERROR: file in.dat does not exist\n";
  for (int i = 0; i < 20; ++i) text += "   NumNodes=1 NumCPUs=4\n   RunTime=00:00:02\n";
  CHECK(cause_in(text, 1) == "file-not-found");
}

TEST_CASE("progress lines that look like scontrol's still show that a job worked on") {
  const std::string step =
      GENERATE("SimTime=0.5 dt=0.01\n", "Features=12 accuracy=0.91\n", "Partition=3 rows=5000\n");
  std::string text = "ERROR: file restart.dat does not exist\n";
  for (int i = 0; i < 20; ++i) text += step;
  CHECK(cause_in(text, 0) == "none");
}

TEST_CASE("a bare FATAL with a long run after it is no failure") {
  const std::string fatal = "FATAL: 12 records have no id\n";
  CHECK(cause_in(fatal + work(3), 0) == "application-error");
  CHECK(cause_in(fatal + work(400), 0) == "none");
}

TEST_CASE("a list of modules is not work that outlives an error") {
  CHECK(cause_in("ERROR: file in.dat does not exist\nCurrently Loaded Modules:\n" +
                     fmt::format("{0}{0}{0}{0}{0}{0}", "  1) gcc/12.2   2) hdf5/1.14\n"),
                 0) == "file-not-found");
}

TEST_CASE("a missing command explains the rest of its own line, not a later mistake") {
  const std::string missing = "job: line 19: bc: command not found\n";
  CHECK(cause_in(missing + "job: line 19: n % : syntax error: operand expected\n", 1) ==
        "command-not-found");
  CHECK(cause_in(missing + "job: line 190: syntax error near unexpected token `fi'\n", 2) ==
        "script-syntax");
}

TEST_CASE("an error before any output may be a login script's, and not why time ran out") {
  CHECK(judge_logs(facts_of(uncaught + time_limit, {}))->confidence == Confidence::possible);
  CHECK(judge_logs(facts_of(work(9) + uncaught + time_limit, {}))->confidence ==
        Confidence::likely);
}

TEST_CASE("an exception under a heading is quoted, not the source line above it") {
  const auto verdict = judge_logs(facts_of(
      "TypeError: in user code:\n    y = log(1 + n)\n    TypeError: 'x' has type int32\n", 1));
  CHECK(verdict.value().evidence.at(0).line == 3);
}

TEST_CASE("the reason under a second heading is quoted") {
  const auto verdict =
      judge_logs(facts_of("Error in { : task 1 failed - \"In index: 1.\n"
                          "Caused by error in `fit()`:\n"
                          "! the weights do not sum to one\"\n"
                          "Execution halted\n",
                          1));
  REQUIRE(verdict);
  CHECK(std::ranges::count(verdict->evidence, 3, &Quote::line) == 1);
}

TEST_CASE("the file that an error names is never a word of the message") {
  const auto [message, path] = GENERATE(table<std::string, std::string>({
      {"tar (child): set.tgz: Cannot open: No such file or directory", "set.tgz"},
      {"tar: results: Cannot stat: No such file or directory", "results"},
      {"ERROR: cannot open mesh.dat for reading: No such file or directory", "mesh.dat"},
      {"Failed to open POSCAR: No such file or directory", "POSCAR"},
      {"sort: cannot read: reads: No such file or directory", "reads"},
      {"FileNotFoundError: [Errno 2] No such file or directory: 'output'", "output"},
      {"Exception in thread \"main\" java.nio.file.NoSuchFileException: in.txt", "in.txt"},
      {"Error opening input: No such file or directory", ""},
      {"mv: cannot move 'a' to 'b/c': No such file or directory", "b/c"},
      {"filesystem error: cannot open directory: No such file or directory [frames]", "frames"},
      {"Exception in thread \"main\" java.io.FileNotFoundException: in (No such file or directory)",
       "in"},
      {"Error opening file: No such file or directory", ""},
      {"sim: open failed: No such file or directory", ""},
      {"Error: Os { code: 2, message: \"No such file or directory\" }", ""},
  }));
  const auto verdict = judge_logs(facts_of(message + "\n", 1));
  REQUIRE(verdict);
  CHECK(verdict->headline == "could not find " + (path.empty() ? "a file that it needs" : path));
}

TEST_CASE("another job's ending in the output counts only as the reason for a failure") {
  const auto cause = [](Facts facts, JobState state = JobState::completed) {
    facts.job.state = state;
    return cause_in(facts);
  };
  const std::string oom = "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=6.batch.\n";
  CHECK(cause(recorded(time_limit, work(2), {})) == "none");
  CHECK(cause(recorded(oom, "", {})) == "none");
  CHECK(cause(recorded(time_limit + uncaught, "", {"python3"})) == "application-error");
  CHECK(cause(recorded(oom + work(3), "", {"nextflow"})) == "out-of-memory");
  CHECK(cause(recorded(time_limit, "", {}), JobState::unknown) == "time-limit");
}

TEST_CASE("a command beside the work is neither a failure nor the reason for one") {
  const std::string no_git = "job.sh: line 2: git: command not found\n";
  CHECK(cause_in(recorded(no_git, "done\n", {"bash"})) == "none");
  CHECK(cause_in(no_git + "done\n", 0) == "none");
  CHECK(cause_in(no_git, 127) == "command-not-found");
  CHECK(cause_in(recorded(no_git + uncaught, "", {"bash", "python3"})) == "application-error");

  auto clones = recorded(no_git + "cat: repo/in: No such file or directory\n", "", {"bash", "cat"});
  const std::vector<std::string> words{"git", "clone", "repo"};
  clones.script.commands = {{.words = words, .expanded = words}};
  CHECK(cause_in(clones) == "command-not-found");
}

TEST_CASE("a workflow's failure names the child job, and is fixed in the workflow's terms") {
  const auto verdict =
      judge_logs(facts_of("Building DAG of jobs...\nError in rule call:\n    message: SLURM-job "
                          "'6201174' failed, SLURM "
                          "status is: 'OUT_OF_MEMORY'.\nExiting because a job execution failed.\n",
                          1));
  REQUIRE(verdict);
  CHECK(verdict->cause == Cause::out_of_memory);
  CHECK(verdict->headline.contains("6201174"));
  CHECK(verdict->advice.at(0).text.contains("mem_mb"));
}

}  // namespace
}  // namespace diag

// The checks that need no scheduler.
#include "epilog/cli/check/parts.h"
#include "epilog/cli/ticket/archive.h"
#include "tests/unit/probes/sandbox.h"

using namespace diag;

namespace {

// "id@line" for each problem, and "(id@line)" for each note.
std::string found_in(const Sandbox& box, const std::string& text,
                     std::vector<std::string> arguments = {}) {
  box.write("job.sh", text);
  arguments.insert(arguments.end(), {"-D", box.folder(), box / "job.sh"});
  const auto submission = read_submission(arguments);
  REQUIRE(submission);
  Complaints complaints;
  check_text(*submission, complaints);
  check_directives(*submission, complaints);
  check_commands(*submission, complaints);
  std::string found;
  for (const auto& complaint : complaints) {
    const auto entry = complaint.id + "@" + std::to_string(complaint.quote.line);
    found += (found.empty() ? "" : " ") + (complaint.is_note ? "(" + entry + ")" : entry);
  }
  return found;
}

}  // namespace

TEST_CASE("the first line and the encoding") {
  const Sandbox box;
  CHECK(found_in(box, " \n") == "empty-script@0");
  CHECK(found_in(box, "\n#!/bin/bash\n") == "no-shebang@1");
  CHECK(found_in(box, "#!bin/bash\n") == "no-interpreter@1");
  CHECK(found_in(box, "\ufeff#!/bin/bash\r\nif a; then\r\n b\r\nfi\r\n") ==
        "bad-characters@1 windows-line-endings@1");
  CHECK(found_in(box, std::string("\xff\xfe#\0!\0", 6)) == "bad-characters@1");
  CHECK(found_in(box, std::string("\177ELF\0\0", 6)) == "not-text@0");
}

TEST_CASE("each fault is found, once, on its line") {
  const auto [body, expected] = GENERATE(table<std::string, std::string>({
      {"a\nif b; then\nc", "script-syntax@4"},
      {"cat <<E\n E\nb", "script-syntax@2"},
      {"a -t $SLURM_CPUS_PER_TASK", "(empty-variable@2)"},
      {"export N=$SLURM_NTASKS\nM=x$N\necho $M\na $M", "(empty-variable@5)"},
      {"S=$(sed -n ${SLURM_ARRAY_TASK_ID}p list)\na $S", "(empty-variable@2)"},
      {"#SBATCH -a 1-3\na $SLURM_ARRAY_TASK_ID", ""},
      {"#SBATCH --ntasks-per-node=2\na $SLURM_NTASKS", ""},
      {"export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK\na", ""},
      {"a ${SLURM_CPUS_PER_TASK:-1} '$SLURM_NTASKS'", ""},
      {": ${SLURM_NTASKS:=1}\na $SLURM_NTASKS", ""},
      {"SLURM_ARRAY_TASK_ID=3\na $SLURM_ARRAY_TASK_ID", ""},
      {"if [ -n \"$SLURM_NTASKS\" ]; then a $SLURM_NTASKS; fi", ""},
      {"N=$SLURM_NTASKS\n[[ -z $N ]] && N=1\na $N", ""},
      {"#SBATCH \u2013mem=4G", "bad-characters@2"},
      {"#SBATCH --mem = 4G", "bad-directive@2"},
      {"a\n#SBATCH -n2\n#SBATCH -t5", "ignored-directive@3"},
      {"# SBATCH -n2", "ignored-directive@2"},
      {"#SBATCH -t5\n# SBATCH -n2", "(ignored-directive@3)"},
      {"#SBATCH -o $HOME/x.out\n#SBATCH -e ~/x.err",
       "variable-in-directive@2 variable-in-directive@3"},
      {"#SBATCH -o /slurm-diag-absent/%j.out\n#SBATCH -e /slurm-diag-absent/%j.err",
       "output-not-writable@2"},
      {"#SBATCH -n2\nN=8\ntime mpirun -np $N a", "task-mismatch@4"},
      {"#SBATCH -N2 --ntasks-per-node=8\nmpiexec -n 4 a", "task-mismatch@3"},
      {"#SBATCH -n2\nsrun --ntasks=3 a", "task-mismatch@3"},
      {"mpirun -np 8 a", "(task-mismatch@2)"},
      {"for i in 1 2; do\n a $i &\n sleep 1\ndone\necho done", "background-killed@3"},
      {"a &\nwait\nb &", "background-killed@4"},
      {"#SBATCH --signal=USR1@60\npython a.py", "signal-unheard@2"},
      {"#SBATCH --signal=B:USR1@60\nsrun a", "signal-unheard@2"},
      {"#SBATCH --signal=B:USR1@60\ntrap save SIGUSR1\na", "signal-unheard@2"},
  }));
  CAPTURE(body);
  CHECK(found_in(Sandbox(), "#!/bin/bash\n" + body + "\n") == expected);
}

TEST_CASE("correct scripts draw no complaint") {
  const std::string body = GENERATE(
      "#SBATCH -n8\nmpirun -np $SLURM_NTASKS a -n 3",
      "#SBATCH -n8\nsrun -n4 a &\nsrun -n4 b &\nwait", "#SBATCH -n8\nsrun -n1 prepare\nsrun solve",
      "#SBATCH -n8\nexport OMP_NUM_THREADS=4\nmpirun -np 2 a",
      "#SBATCH -N2 --exclusive\nsrun -n 64 a", "monitor &\nwork", "server &\nsleep infinity",
      "#SBATCH --signal=B:10@60\ntrap save USR1\na &\nwait", "#SBATCH --signal=USR1@60\nsrun a",
      "#SBATCH --signal=B:USR1\nexec a", "#SBATCH -o run_%a/log --array=1-2\n#SBATCH -J x # $HOME",
      "shopt -s extglob\nrm !(keep)", "a\nexit\nnotes (not code",
      "cat >next.sh <<E\n#SBATCH -n $N\nb &\nE");
  CAPTURE(body);
  CHECK(found_in(Sandbox(), "#!/bin/bash\n" + body + "\n").empty());
}

TEST_CASE("the command line overrides the script") {
  CHECK(found_in(Sandbox(), "#!/bin/sh\n#SBATCH -n2 -J $X\nmpirun -np 4 a\n", {"-n", "4", "-Jx"})
            .empty());
}

TEST_CASE("an option after the script's name is noted") {
  const Sandbox box;
  box.write("job.sh", "#!/bin/sh\n");
  Complaints complaints;
  check_directives(*read_submission({"-D", box.folder(), box / "job.sh", "--mem=4G"}), complaints);
  REQUIRE(complaints.size() == 1);
  CHECK(complaints[0].id == "ignored-option");
}

TEST_CASE("nothing of the script runs, nor a start-up file") {
  const Sandbox box;
  const auto touch = "touch " + box / "ran";
  box.write("startup", touch);
  ::setenv("BASH_ENV", (box / "startup").c_str(), 1);
  const std::string shell = GENERATE("bash", "sh");
  const auto found = found_in(box, "#!/bin/" + shell + "\nset +n\n" + touch + "\nx=$(" + touch +
                                       ")\ncat <<E\n`" + touch + "`\nE\n");
  ::unsetenv("BASH_ENV");
  CHECK(found.empty());
  CHECK_FALSE(std::filesystem::exists(box / "ran"));
}

TEST_CASE("what is no script is refused") {
  const Sandbox box;
  box.write("huge.sh");
  std::filesystem::resize_file(box / "huge.sh", kGiB);
  CHECK(read_submission({box / "huge.sh"}).error().message.contains("too large"));
  CHECK_FALSE(read_submission({"/dev/zero"}));
  CHECK_FALSE(read_submission({"-n", "2"}));
  CHECK_FALSE(read_submission({"-n1", ":", "-n2", "job.sh"}));
}

TEST_CASE("an excerpt that starts inside a private key does not show it") {
  const Sandbox box;
  std::string log = "-----BEGIN RSA PRIVATE KEY-----\n";
  while (log.size() < 200 * kKiB) log += "MIIEowIBAAKCAQEA\n";
  box.write("log", log + "-----END RSA PRIVATE KEY-----\nlast\r\n");
  const auto excerpt = log_excerpt({.path = box / "log"});
  REQUIRE(excerpt);
  CHECK_FALSE(excerpt->contains("MIIE"));
  CHECK(excerpt->ends_with("\nlast\n"));
}

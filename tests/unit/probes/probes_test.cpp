#include "epilog/inspect/probes/probes.h"

#include "epilog/inspect/probes/near_name.h"
#include "tests/unit/probes/sandbox.h"

using namespace diag;

namespace {

// Everything that the user would read.
std::string told(const std::optional<Probe>& probe) {
  REQUIRE(probe);
  auto text = probe->text;
  for (const auto& advice : probe->advice) {
    text += " " + advice.text;
    for (const auto& command : advice.commands) text += " " + command;
  }
  UNSCOPED_INFO(text);
  return text;
}

std::optional<Probe> missing(const Sandbox& box, const std::string& path) {
  return probe_path(path, Cause::file_not_found,
                    {.folder = box.folder(), .other_folders = {box / "other"}});
}

std::optional<Probe> refused(const Sandbox& box, const std::string& path, bool runs_it = false) {
  return probe_path(path, Cause::permission_denied, {.folder = box.folder(), .runs_it = runs_it});
}

}  // namespace

TEST_CASE("near names") {
  CHECK(near_name("data.csv", {"date.csv", "Data.CSV"}) == "Data.CSV");
  CHECK(near_name("trian.py", {"train.py"}) == "train.py");
  CHECK(near_name("my-file.txt", {"my_file.txt"}) == "my_file.txt");
  CHECK(near_name("reads.fq", {"reads.fq.gz"}) == "reads.fq.gz");
  CHECK(near_name("run_7.in", {"run_8.in", "run_007.in"}) == "run_007.in");
  CHECK(near_name("out", {"out\r"}) == "out\r");
  CHECK_FALSE(near_name("sample_3.fq", {"sample_4.fq", "sample_13.fq"}));
  CHECK_FALSE(near_name("a.txt", {"b.txt", "a.txt"}));
}

TEST_CASE("a name that the shell split at a blank") {
  const Sandbox box;
  box.write("my data.csv");
  CHECK(told(missing(box, "my")).contains("'my data.csv', whose name has a blank"));
}

TEST_CASE("a folder is offered to be made only if nothing else is missing") {
  const Sandbox box;
  CHECK(told(missing(box, "results/model.bin")).contains("mkdir -p " + box / "results"));
  CHECK_FALSE(told(missing(box, "a/b/model.bin")).contains("mkdir"));
  CHECK_FALSE(told(missing(box, "model.bin")).contains("mkdir"));
}

TEST_CASE("a Python module of the user's own") {
  const Sandbox box;
  for (const auto* name : {"src/model.py", "lib/tools.py", "wandb/debug.log"}) box.write(name);
  const auto module = [&](const std::string& name) {
    return probe_python_module(name, {.folder = box.folder()});
  };
  CHECK(told(module("src")).contains("PYTHONPATH=" + box.folder() + ":"));
  CHECK(told(module("tools")).contains("PYTHONPATH=" + box / "lib"));
  CHECK_FALSE(module("wandb"));
  CHECK_FALSE(module("src.absent"));
}

TEST_CASE("a missing path") {
  const Sandbox box;
  box.write("Data/in.csv");
  box.write("other/config.yml");
  const auto text = told(missing(box, "data/in.csv"));
  CHECK(text.contains("no folder data in " + box.folder()));
  CHECK(text.contains("similar name beside it: Data"));
  CHECK(text.contains("relative"));
  CHECK(told(missing(box, "config.yml")).contains(box / "other/config.yml"));
  CHECK(told(missing(box, "Data/in.csv/x")).contains("is a file, not a folder"));
  CHECK(told(missing(box, "~/x")).contains("full path in place of ~"));
  CHECK(told(missing(box, "C:\\Users\\me\\x.csv")).contains("Windows computer"));
  CHECK(told(missing(box, "/dev/shm/slurm-diag-absent/x")).contains("another machine"));
  CHECK_FALSE(told(missing(box, box / "absent")).contains("another machine"));
  CHECK(missing(box, "Data/in.csv\r")->shows == Cause::windows_line_endings);
  CHECK_FALSE(missing(box, "Data/in.csv")->shows);
  std::filesystem::create_symlink("gone", box / "link");
  CHECK(told(missing(box, "link")).contains("link to gone"));
  CHECK_FALSE(probe_path("x", Cause::file_not_found, {}));
}

TEST_CASE("a script that exists but cannot start") {
  const Sandbox box;
  box.write("crlf.sh", "#!/bin/sh\r\n", 0755);
  box.write("old.py", "#!/opt/gone/python\n", 0755);
  CHECK(probe_command("./crlf.sh", {.folder = box.folder()})->shows == Cause::windows_line_endings);
  CHECK(told(missing(box, "./old.py")).contains("asks for /opt/gone/python"));
}

TEST_CASE("a refused path comes with a chmod that works") {
  const Sandbox box;
  box.write("closed/in.csv");
  box.set_mode("closed", 0600);
  box.write("secret", "x", 0200);
  box.write("run.sh", "true", 0644);
  box.write("kept/old.csv");
  box.set_mode("kept", 0500);
  const auto [path, sentence] =
      GENERATE(table<std::string, std::string>({{"closed/in.csv", "may not enter"},
                                                {"secret", "may not read"},
                                                {"./run.sh", "may not run"},
                                                {"kept/new.csv", "may not create"}}));
  const auto probe = refused(box, path, path == "./run.sh");
  CHECK(told(probe).contains(sentence));
  CHECK(probe->shows == Cause::permission_denied);
  box.run(probe->advice.at(0).commands.at(0));
  CHECK_FALSE(refused(box, path, path == "./run.sh")->shows);
}

TEST_CASE("another's path gets no chmod") {
  const Sandbox box;
  const auto text = told(refused(box, "/results"));
  CHECK(text.contains("belongs to root"));
  CHECK(text.contains("variable is empty"));
  CHECK_FALSE(text.contains("chmod"));
}

TEST_CASE("nothing is probed where the job saw other files") {
  const Sandbox box;
  box.write("private/x");
  box.write("private2/x");
  std::filesystem::create_symlink("private2/../private/absent", box / "link");
  std::filesystem::create_symlink("loop", box / "loop");
  const ProbeContext context{.view = {.private_mounts = {box / "private"}}, .folder = box.folder()};
  for (const auto* path : {"private/x", "link", "link/y", "private2/../private"}) {
    CHECK_FALSE(probe_path(path, Cause::file_not_found, context));
    CHECK_FALSE(probe_space(path, context));
    CHECK_FALSE(probe_output(path, false, context));
  }
  CHECK(probe_path("private2/x", Cause::file_not_found, context));
  CHECK(probe_path("loop", Cause::file_not_found, context));
  CHECK_FALSE(FileView{.on_job_node = false}.can_see("/tmp/x"));
}

TEST_CASE("a command") {
  const Sandbox box;
  for (const auto* name :
       {"bin/python3", "bin/samba", "bin/javac", "bin/samtools", "bin/Rscript", "solve"})
    box.write(name, "", 0755);
  const auto look = [&](const std::string& name) {
    return told(probe_command(name, {.folder = box.folder(), .search_path = box / "bin"}));
  };
  CHECK(look("python").contains("does have python3"));
  CHECK(look("samtool").contains("does have samtools"));
  CHECK(look("rscript").contains("does have Rscript"));
  CHECK(look("solve").contains("./solve"));
  CHECK(look("samtools").contains("may have replaced PATH"));
  CHECK_FALSE((look("mamba") + look("java")).contains("does have"));
}

TEST_CASE("a library beside the program") {
  const Sandbox box;
  box.write("lib/libfit.so.2");
  CHECK(told(probe_library("libfit.so.2", {.folder = box.folder()}))
            .contains("LD_LIBRARY_PATH=" + box / "lib"));
  CHECK_FALSE(probe_library("libnowhere.so.2", {.folder = box.folder()}));
}

TEST_CASE("an output file is looked at, and neither created nor changed") {
  const Sandbox box;
  box.write("old.out", "kept", 0444);
  box.write("logs/x");
  const auto look = [&](const std::string& path, bool makes_folders = false) {
    return probe_output(path, makes_folders, {.folder = box.folder()});
  };
  CHECK(told(look("log/a/1.out")).contains("mkdir -p " + box / "log/a"));
  CHECK_FALSE(look("log/a/1.out", true)->shows);
  CHECK(told(look("~/1.out")).contains("does not fill in ~"));
  CHECK(told(look("logs")).contains("is a folder"));
  CHECK(told(look("old.out")).contains("chmod u+w"));
  CHECK(look("/slurm-diag-absent/1.out", true)->shows);
  CHECK_FALSE(look("new.out")->shows);
  CHECK_FALSE(look("/dev/null")->shows);
  CHECK(list_folder(box.folder()).size() == 2);
  CHECK(*read_file(box / "old.out", kKiB) == "kept");
}

#include "common/strings.h"
#include "epilog/inspect/script/script.h"
#include "tests/unit/catch.h"

using namespace diag;

namespace {

using Words = std::vector<std::string>;

ScriptFacts traced(const std::string& body, const std::string& shell = "bash") {
  return analyse_script("#!/bin/" + shell + "\n" + body, "job.sh",
                        {"/w", {{"HOME", "/h"}, {"ID", "7"}}});
}

Words programs(const ScriptFacts& script) {
  Words names;
  for (const auto& command : script.commands) names.push_back(command.words[command.program]);
  return names;
}

Words with(const std::string& body, bool ScriptCommand::* flag) {
  auto script = traced(body);
  std::erase_if(script.commands, [&](const auto& command) { return !(command.*flag); });
  return programs(script);
}

}  // namespace

TEST_CASE("words lose their quotes, and a continued line is one command") {
  const auto script = traced("A=1 run 'a b' \"c \\\"d\\\" $X\" e\\ f \\\n  g#h # not this\nnext\n");
  REQUIRE(script.commands.size() == 2);
  CHECK(script.commands[0].words == Words{"run", "a b", "c \"d\" $X", "e f", "g#h"});
  CHECK(script.commands[0].quote.line == 2);
  CHECK(script.commands[1].quote.line == 4);
}

TEST_CASE("commands are found in every construct, and nowhere else") {
  const auto [body, expected] = GENERATE(table<std::string, Words>({
      {"cat <<EOF | a\nno &\nEOF\nb", {"cat", "a", "b"}},
      {"cat <<-'E' <<F\n\tit's\n\tE\nno\nF\nb", {"cat", "b"}},
      {"a <<< text\nb", {"a", "b"}},
      {"x=$(a \"$(b ')')\"); c `d`", {"b", "a", "d", "c"}},
      {"x=$(case $y in p) a;; esac); b", {"a", "b"}},
      {"x=$((1 << 2)); ((y > 1 << 3))\nb", {"((y > 1 << 3))", "b"}},
      {"for ((i=0; i<3; i++)); do a; done; for f in x y\ndo b\ndone", {"a", "b"}},
      {"case $x in\n p|q) a;;\n (r) b\n ;;\n *) ;;\nesac\nc", {"a", "b", "c"}},
      {"f() { a; }\nfunction g {\n b\n}\nf", {"a", "b", "f"}},
      {"x=(one 'two' # it's\n three); a ${#x[@]} $#", {"a"}},
      {"if [[ $x > 1 && $y =~ ^(p|q)$ ]]; then a; elif b; then c; else d; fi",
       {"[[", "a", "b", "c", "d"}},
      {"a <(b) $'it\\'s'; c", {"b", "a", "c"}},
      {"echo done fi; echo \"two\nlines; no\"", {"echo", "echo"}},
      {"time srun -n 4 --mpi=pmix env X=1 a -n 2; timeout 5m mpirun -np $N b", {"a", "b"}},
  }));
  CAPTURE(body);
  CHECK(programs(traced(body)) == expected);
}

TEST_CASE("a substitution gives a value only if the script's work uses it") {
  const auto [body, needed] = GENERATE(table<std::string, bool>({
      {"run $(cat f)", true},
      {"run \"$( cat f )\"", true},
      {"N=`cat f`; run $N", true},
      {"N=$(cat f); M=$((N + 1)); run ${M%0}", true},
      {"export N=$(cat f); run", true},
      {"N=$(cat f) run", true},
      {"N=$(cat f); run <$N", true},
      {"L=$(cat f); for x in $L; do run; done", true},
      {"for x in $(cat f); do run; done", true},
      {"echo $(cat f) >input", true},
      {"N=$(cat f); echo $N | run", true},
      {"N=$(cat f); run $(echo $N)", true},
      {"cat f", false},
      {"echo $(cat f)", false},
      {"date; echo \"a > b; $(cat f)\" >&2", false},
      {"N=$(cat f); echo \"last: $N\"; run", false},
      {"N=$(cat f); run", false},
      {"N=$(cat f); M=$N; printf %s $M", false},
      {"N=$(cat f); run ${N:-1}", false},
      {"N=$(cat f || echo 1); run $N", false},
      {"N=$(cat f) || N=1; run $N", false},
      {"g() { local N=$(cat f); echo $N; }", false},
  }));
  CAPTURE(body);
  CHECK(std::ranges::count(with(body, &ScriptCommand::gives_value), "cat") == int{needed});
}

TEST_CASE("stderr that goes into a pipe") {
  const auto [body, expected] = GENERATE(table<std::string, Words>({
      {"a 2>&1 | b", {"a"}},
      {"a | b |& c", {"b"}},
      {"{ a; b; } 2>&1 | c", {"a", "b"}},
      {"a 2> >(b >&2)", {"a"}},
      {"a | b 2>&1", {}},
      {"a >log 2>&1 | b", {}},
      {"a 2>&1; | b", {}},
  }));
  CAPTURE(body);
  CHECK(with(body, &ScriptCommand::stderr_piped) == expected);
}

TEST_CASE("how a command is used") {
  CHECK(with("a & b; { c; d; } & e 2>&1; f &> x", &ScriptCommand::background) ==
        Words{"a", "c", "d"});
  CHECK(with("a | b; c", &ScriptCommand::in_pipeline) == Words{"a", "b"});
  CHECK(with("a || b; if c; then d; fi; e && f", &ScriptCommand::tested) == Words{"a", "c", "e"});
  CHECK(with("until a; do x; done; while ! b; do x; done; while c; do d && break; done\n"
             "e 1 || { sleep 1; e 1; }; f 1 || f 2; for i in 1; do if g; then break; fi; done",
             &ScriptCommand::retried) == Words{"a", "b", "d", "e", "g"});
}

TEST_CASE("shell options come from set and from the first line") {
  CHECK(traced("set -euo pipefail").pipefail);
  CHECK(traced("set -o errexit").errexit);
  CHECK(traced("a", "bash -e").errexit);
  CHECK_FALSE(traced("set -e; set +e").errexit);
  CHECK_FALSE(traced("(set -e); set -- -e; set -x", "bash --noprofile").errexit);
}

TEST_CASE("redirections are expanded in the folder where they run") {
  const auto script = traced(
      "D=~/runs/$ID\ncd $D\n(cd sub; a > a.log 2>&1)\nb > b.dat 2> ../${ID}.err\n"
      "for s in 1 2; do c &>> $s.log; done\ncd $UNSET; d >&2\nexec > /all.log 2>&1");
  const auto& commands = script.commands;
  REQUIRE(commands.size() == 7);
  CHECK(commands[2].outputs.at(0).path == "/h/runs/7/sub/a.log");
  CHECK(commands[2].outputs.at(0).has_stderr);
  CHECK(commands[3].folder == "/h/runs/7");
  CHECK_FALSE(commands[3].outputs.at(0).has_stderr);
  CHECK(commands[3].outputs.at(1).path == "/h/runs/7.err");
  CHECK(commands[4].outputs.at(0).path == "/h/runs/7/*.log");
  CHECK(commands[6].folder.empty());
  CHECK(commands[6].outputs.empty());
  CHECK(script.outputs.at(0).path == "/all.log");
}

TEST_CASE("a value that depends on a branch is unknown") {
  CHECK(traced("N=1; if x; then N=2; fi; a $N '$N'").commands.back().expanded ==
        Words{"a", "*", "$N"});
}

TEST_CASE("csh") {
  const auto script = traced(
      "set d = out\nsetenv N 4\nforeach f ( a b )\n  if ( $#argv > 1 ) then\n    one $f\n  "
      "endif\nend\n"
      "if (-e x) two\nthree $N >&! $d/run.log &\n",
      "tcsh");
  CHECK(programs(script) == Words{"set", "setenv", "one", "two", "three"});
  const auto& last = script.commands.back();
  CHECK(last.expanded == Words{"three", "4"});
  CHECK(last.outputs.at(0).path == "/w/out/run.log");
  CHECK((last.background && last.outputs.at(0).has_stderr && !last.conditional));
}

TEST_CASE("a script in another language has directives but no commands") {
  const auto script =
      analyse_script("#!/usr/bin/env -S python3 -u\n#SBATCH -c2\nprint('x')\n", "j", {});
  CHECK(script.interpreter == "python3");
  CHECK(script.commands.empty());
  CHECK(script.directive("cpus-per-task") != nullptr);
}

TEST_CASE("values that double on every line stay small") {
  std::string body = "x=0123456789\n";
  for (int i = 0; i < 200; ++i) body += "x=$x$x\n";
  CHECK(traced(body + "a $x").commands.at(0).expanded.at(1).size() < 16 * kMiB);
}

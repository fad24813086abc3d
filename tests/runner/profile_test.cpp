// Profiles real programs with the built runner.
#include <algorithm>

#include "core/base/environment.h"
#include "core/process/process.h"
#include "tests/runner/rig.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace perfsheriff {
namespace {

ProfileEntry entry_named(const Profile& profile, const std::string& name) {
  const auto entry = std::ranges::find(profile.entries, name, &ProfileEntry::name);
  EXPECT_NE(entry, profile.entries.end()) << name << ": " << profile.failure << profile.remark;
  return entry == profile.entries.end() ? ProfileEntry() : *entry;
}

// Each node's stack, as in "main;outer;spin".
std::vector<std::string> stacks_in(const std::vector<CallNode>& tree) {
  std::vector<std::string> stacks;
  std::vector<std::string> open{""};
  for (const CallNode& node : tree) {
    open.resize(static_cast<std::size_t>(node.depth) + 1);
    open.push_back(stacks.emplace_back(open.back() + ";" + node.name));
  }
  return stacks;
}

TEST(Profiler, PerfGivesCallersBinariesAndSourcesWithoutFramePointers) {
  SKIP_UNLESS(process::find_program("perf") && process::find_program("addr2line"),
              "perf and binutils");
  Rig rig;
  rig.build(
      "mkdir out; cc -O1 -g -no-pie -fomit-frame-pointer main.c lib/spin.c -o out/bench",
      {.files = {{"lib/spin.c", "void spin(void) { for (volatile int i = 0; i < 99999; ++i); }"},
                 {"main.c", R"(#include <time.h>
                          void spin(void);
                          __attribute__((noinline)) int outer(void) { spin(); return 1; }
                          int main(void) { while (outer() && clock() < CLOCKS_PER_SEC / 5); })"}}});
  rig.workload("out/bench").profile = "perf";
  rig.job.profile = true;
  rig.job.rounds = 2;
  const Profile profile = rig.run().runs.at(1).profile;
  EXPECT_EQ(entry_named(profile, "spin").binary, "out/bench");
  EXPECT_EQ(entry_named(profile, "spin").source, "lib/spin.c");
  EXPECT_EQ(entry_named(profile, "outer").source, "main.c");
  EXPECT_THAT(stacks_in(profile.call_tree),
              testing::Contains(testing::EndsWith(";main;outer;spin")));
}

class PythonProfile : public testing::Test {
 protected:
  // The second run, which is the first that could use py-spy.
  perfsheriff::Run second_run() {
    rig.build("", {.files = {{"app/work.py",
                              "import time\n"
                              "def spin():\n"
                              "    for i in range(99999): pass\n"
                              "while time.process_time() < 0.6: spin()\n"
                              "print('work,1')\n"}}});
    rig.workload("sleep 0.3; $(python3 -c 'import sys; print(sys.executable)') -S app/work.py",
                 "auto")
        .profile = "perf";
    rig.job.profile = true;
    rig.job.rounds = 2;
    return rig.run().runs.at(1);
  }

  Rig rig;
};

TEST_F(PythonProfile, PySpyNamesFunctionsOfAPythonThatStartsLate) {
  SKIP_UNLESS(process::find_program("perf") && process::find_program("py-spy"), "perf and py-spy");
  const perfsheriff::Run run = second_run();
  EXPECT_EQ(run.results.measurements.at(0).name, "work");
  EXPECT_EQ(entry_named(run.profile, "app/work.py: spin").source, "app/work.py");
  EXPECT_THAT(stacks_in(run.profile.python_call_tree),
              testing::Contains(";app/work.py: <module>;app/work.py: spin"));
}

void put_on_path(Rig& rig, const std::string& name, const std::string& script) {
  const fs::path program = rig.scratch.write("tools/" + name, "#!/bin/bash\n" + script);
  fs::permissions(program, fs::perms::owner_exec, fs::perm_options::add);
  rig.environment["PATH"] = program.parent_path().string() + ":" + read_variable("PATH");
}

TEST_F(PythonProfile, ABrokenPySpyCostsOnlyARemark) {
  SKIP_UNLESS(process::find_program("perf"), "perf");
  put_on_path(rig, "py-spy", "exit 1");
  const perfsheriff::Run run = second_run();
  EXPECT_EQ(run.results.measurements.at(0).name, "work");
  EXPECT_THAT(run.profile.entries, Not(IsEmpty()));
  EXPECT_THAT(run.profile.remark, HasSubstr("py-spy could not"));
}

TEST(Profiler, APerfThatRefusesCallStacksStillGivesSelfTimes) {
  SKIP_UNLESS(process::find_program("perf"), "perf");
  Rig rig;
  put_on_path(rig, "perf",
              R"([[ $* != *--call-graph=dwarf* ]] || exit 255; exec )" +
                  process::find_program("perf").value().string() + R"( "$@")");
  rig.build("cc -O1 main.c -o bench", {.files = {{"main.c", R"(#include <time.h>
      int main(void) { while (clock() < CLOCKS_PER_SEC / 20) for (volatile int i = 0; i < 99999; ++i); })"}}});
  rig.workload("./bench").profile = "perf";
  rig.job.profile = true;
  rig.job.rounds = 3;
  const JobResult result = rig.run();
  ASSERT_EQ(result.runs.size(), 3U);
  for (const perfsheriff::Run& run : result.runs) {
    EXPECT_GT(entry_named(run.profile, "main").self_seconds, 0);
    EXPECT_EQ(run.started, run.round == 1 ? 2 : 1);
  }
  EXPECT_THAT(result.runs.back().profile.remark, HasSubstr("could not record call stacks"));
}

// Without a GPU, the real nsys records no kernel. This one copies an export into place.
TEST(Profiler, UnderNsysACommandKeepsItsOutputAndStatus) {
  Rig rig;
  rig.scratch.write("export", read_file(source_path("tests/fuzz/seeds/trace/nsys")));
  put_on_path(rig, "nsys", R"(echo noise,2
    for word; do shift; [[ $word != --output=* ]] || break; done
    "$@"; cp "$RIG/export" "${word#*=}.sqlite")");
  rig.build("touch bench");
  rig.workload("echo work,1", "auto").profile = "cuda";
  rig.workload("exit 3", "auto").profile = "cuda";
  rig.job.profile = true;
  const JobResult result = rig.run();
  ASSERT_EQ(result.runs.size(), 2U);
  for (const perfsheriff::Run& run : result.runs) {
    if (run.workload == 1) {
      EXPECT_THAT(run.profile.failure, HasSubstr("status 3"));
      continue;
    }
    EXPECT_EQ(run.results.measurements.size(), 1U);
    EXPECT_EQ(entry_named(run.profile, "mix").binary, "bench");
  }
}

}  // namespace
}  // namespace perfsheriff

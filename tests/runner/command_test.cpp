// What a command gets, and how what it leaves is read.
#include <unistd.h>

#include "core/base/text.h"
#include "core/model/job.h"
#include "runner/workspace/command_environment.h"
#include "tests/runner/rig.h"
#include "tests/support/expect.h"

namespace perfsheriff::runner {
namespace {

Environment dumped(const Rig& rig, std::string_view name) {
  Environment variables;
  const std::string text = rig.text(name);
  for (const std::string_view entry : split(text, '\0')) {
    variables.emplace(entry.substr(0, entry.find('=')), entry.substr(entry.find('=') + 1));
  }
  return variables;
}

std::vector<std::string> names_in(const Run& run) {
  std::vector<std::string> names(run.results.measurements.size());
  std::ranges::transform(run.results.measurements, names.begin(), &Measurement::name);
  return names;
}

Run run_of(const std::string& command, const std::string& format = "auto") {
  Rig rig;
  rig.build("", {.files = {{"script", "#!/bin/sh\nexit 0"}}});
  rig.workload(command, format);
  return rig.run().runs.at(0);
}

TEST(CommandEnvironment, GivesTheDocumentedVariablesAndNoSecret) {
  Rig rig;
  const std::vector<std::string> withheld{"GITHUB_SHA", "ACTIONS_CACHE_URL",   "MY_TOKEN_FILE",
                                          "A_SECRET",   "db_password",         "CARGO_TARGET_DIR",
                                          "GIT_DIR",    "PERFSHERIFF_AXIS_OLD"};
  for (const std::string& name : withheld) rig.environment[name] = "x";
  rig.environment["HF_TOKEN"] = "the caller's";
  rig.build("env -0 > $RIG/build; test -z \"$(ls -A $PERFSHERIFF_PREFIX)\"");
  Workload& workload = rig.workload("env -0 > $RIG/run; cmp /dev/null $PERFSHERIFF_TESTS");
  workload.cell = {{"batch-size", "$(touch pwned); 'x'"}};
  workload.env = {{"HF_TOKEN", "given back"}, {"PATH", "/usr/bin:/bin"}};
  workload.cores = 1;
  EXPECT_EQ(rig.run().runs.at(0).reason, "");

  Environment run = dumped(rig, "run");
  Environment build = dumped(rig, "build");
  for (const std::string& name : withheld)
    EXPECT_FALSE(run.contains(name) || build.contains(name)) << name;
  EXPECT_FALSE(build.contains("HF_TOKEN"));
  EXPECT_EQ(run["HF_TOKEN"], "given back");
  EXPECT_EQ(run["PERFSHERIFF_COMMIT"], rig.job.builds[0].revision.commit);
  EXPECT_EQ(run.at("PERFSHERIFF_VERSION"), "");
  EXPECT_EQ(run["PATH"], build["PERFSHERIFF_PREFIX"] + "/bin:/usr/bin:/bin");
  EXPECT_EQ(run["PWD"], build["PWD"]);
  EXPECT_EQ(run["PERFSHERIFF_CONFIG_DIR"], rig.scratch.path());
  EXPECT_TRUE(fs::is_directory(run["PERFSHERIFF_CACHE"]));
  EXPECT_EQ(run["PERFSHERIFF_FILTER"], ".*");
  EXPECT_EQ(run["PERFSHERIFF_CORES"], "1");
  EXPECT_EQ(run["PERFSHERIFF_AXIS_BATCH_SIZE"], "$(touch pwned); 'x'");
}

TEST(CommandEnvironment, APublishedBuildRunsInItsPrefix) {
  Rig rig;
  rig.job.builds = {{{.install = "echo $PERFSHERIFF_VERSION > installed"}, {.version = "2.1.0"}}};
  rig.workload("test $(< $PERFSHERIFF_PREFIX/installed) = 2.1.0; test . -ef $PERFSHERIFF_PREFIX");
  EXPECT_EQ(rig.run().runs.at(0).reason, "");
}

TEST(CommandEnvironment, AForkGetsNoCacheThatOtherJobsUse) {
  Rig rig;
  rig.job.assets.state_dir = rig.scratch / "state";
  rig.job.workspace = rig.scratch / "state/workspace";
  rig.environment["CCACHE_DIR"] = rig.scratch / "home/ccache";
  rig.build("echo shared > $PERFSHERIFF_CACHE/model; touch $CCACHE_DIR/own ~/.cache/own");
  ASSERT_EQ(rig.run().builds.at(0).reason, "");

  rig.job.foreign = true;
  rig.job.workspace.clear();
  rig.job.builds.at(0).recipe.command = R"(
cat $RIG/state/workspace/cache/model > $RIG/seen || true
for cache in $RIG/state/workspace/cache ~/ccache ~/.cache; do touch $cache/fork || true; done
for cache in $PERFSHERIFF_CACHE $CCACHE_DIR $XDG_CACHE_HOME $CARGO_HOME; do
  mkdir -p $cache/fork
done)";
  EXPECT_EQ(rig.run().builds.at(0).reason, "");
  EXPECT_EQ(rig.text("seen"), "");
  for (const fs::path& file : fs::recursive_directory_iterator(rig.scratch.path())) {
    EXPECT_NE(file.filename(), "fork") << file;
  }
}

TEST(CommandEnvironment, UnderPerfACommandHasNoMoreCapabilitiesThanElse) {
  SKIP_UNLESS(process::find_program("perf") && getuid() == 0, "root and perf");
  Rig rig;
  rig.build("");
  rig.workload("grep CapPrm /proc/self/status > $RIG/seen; head -c 50M /dev/zero | cksum").profile =
      "perf";
  rig.run();
  const std::string usual = rig.text("seen");
  ASSERT_THAT(usual, HasSubstr("CapPrm"));
  fs::remove(rig.scratch / "seen");
  rig.job.profile = true;
  EXPECT_THAT(rig.run().runs.at(0).profile.entries, Not(IsEmpty()));
  EXPECT_EQ(rig.text("seen"), usual);
}

TEST(Filter, EscapesNamesAndGivesUpWhenTooLong) {
  EXPECT_EQ(benchmark_filter({{"sort/1024"}, {"f[a+b](c).*"}, {"x_mean", "x"}, {"x_max", "x"}}),
            R"(^sort/1024$|^f\[a\+b]\(c\)\.\*$|^x$)");
  EXPECT_EQ(benchmark_filter({{std::string(17'000, 'a')}}), ".*");
}

TEST(Filter, ARunThatLacksAWantedBenchmarkIsRepeatedUnfiltered) {
  Rig rig;
  rig.build("");
  rig.job.rounds = 2;
  rig.workload(
         "echo \"$PERFSHERIFF_FILTER\" $(< $PERFSHERIFF_TESTS) >> $RIG/filters; "
         "test -s $PERFSHERIFF_TESTS && " +
             print({{"a", 1}}) + " || " + print({{"a", 1}, {"b", 2}}),
         "auto")
      .tests = {{"a"}, {"b"}};
  const JobResult result = rig.run();
  EXPECT_EQ(rig.text("filters"), "^a$|^b$ a b\n.*\n.*");
  EXPECT_THAT(names_in(result.runs.at(0)), ElementsAre("a", "b"));
  EXPECT_EQ(result.runs.at(0).started, 2);
  EXPECT_EQ(result.runs.at(1).started, 1);
}

TEST(Output, TheFileGoesBeforeStandardOutputAndIsNeverStale) {
  Rig rig;
  rig.build("");
  rig.build("", {.files = {{"writes", ""}}});
  rig.job.rounds = 2;  // In any order, a run that only prints then follows one that writes.
  rig.workload(print({{"printed", 1}}) + "; if test -e writes; then " + print({{"file", 1}}) +
                   " | tee $PERFSHERIFF_OUTPUT_DIR/model.json > $PERFSHERIFF_OUTPUT; fi",
               "auto");
  const JobResult result = rig.run();
  ASSERT_EQ(result.runs.size(), 4U);
  for (const auto& run : result.runs) {
    if (run.build == 0) {
      EXPECT_THAT(names_in(run), ElementsAre("printed"));
    } else {
      ASSERT_THAT(names_in(run), ElementsAre("file", "model:file"));
      EXPECT_EQ(run.results.measurements[1].selector, "file");
    }
  }
}

TEST(Output, FilesInTheDirectoryAreEnough) {
  const auto run =
      run_of("echo chatter; " + print({{"a", 1}}) + " > $PERFSHERIFF_OUTPUT_DIR/x.json");
  EXPECT_EQ(run.reason, "");
  EXPECT_THAT(names_in(run), ElementsAre("x:a"));
}

TEST(Output, WhatCannotBeReadFailsTheRun) {
  EXPECT_THAT(run_of("echo hello").reason, HasSubstr("no results in a known format"));
  EXPECT_THAT(run_of("mkfifo $PERFSHERIFF_OUTPUT").reason, HasSubstr("not a plain file"));
  const auto twice =
      run_of("cd $PERFSHERIFF_OUTPUT_DIR; " + print({{"a", 1}}) + " | tee x.json > x.txt");
  EXPECT_EQ(twice.status, Status::Failed);
  EXPECT_THAT(twice.reason, HasSubstr("'x:a' is reported twice"));
}

TEST(Output, ACrashKeepsCompleteResults) {
  const auto run = run_of(print({{"a", 1}}) + "; echo '{\"schema\": 1, \"meas'; exit 3");
  EXPECT_EQ(run.status, Status::Failed);
  EXPECT_THAT(run.reason, HasSubstr("exited with status 3"));
  EXPECT_THAT(names_in(run), ElementsAre("a"));
}

TEST(Output, AResultOfAnotherCommitIsRefused) {
  Rig rig;
  const std::string other = rig.repo.commit();
  TestRepo library(rig.scratch / "library");
  const std::string nested(40, 'a');
  library.stage_submodule("nested", library.url(), nested);
  const std::string recorded = library.commit();
  rig.repo.stage_submodule("library", library.url(), recorded);
  rig.job.submodules = {{"library", library.path()}};
  rig.build("");
  const auto reporting = [](const std::string& commit) {
    return fmt::format(R"(echo '{{"name": "n", "environ": {{"pytorch_git_version": "'{}'"}}, )"
                       R"("metrics": {{"a_latency": 1}}}}')",
                       commit);
  };
  rig.workload(reporting("$(git rev-parse --short HEAD)"), "auto");
  rig.workload(reporting("unknown"), "auto");
  rig.workload(reporting(recorded), "auto");
  rig.workload(reporting(nested), "auto");
  for (const auto& run : rig.run().runs) EXPECT_THAT(names_in(run), ElementsAre("a_latency"));

  rig.job.workloads = {{.suite = "ops", .command = reporting(other)}};
  const JobResult result = rig.finish(rig.submit());
  EXPECT_THAT(result.fault.message, HasSubstr("refused: they report commit " + other));
  EXPECT_THAT(result.runs, IsEmpty());
}

TEST(Wall, TimesTheCommandUnderTheSuitesName) {
  const auto run = run_of("sleep 0.05", "wall");
  ASSERT_THAT(names_in(run), ElementsAre("ops"));
  EXPECT_GE(run.results.measurements[0].value, 0.05);
  EXPECT_EQ(run.results.measurements[0].value, run.duration.count());
  EXPECT_EQ(run_of("./script", "wall").reason, "");
  const auto missing = run_of("./missing", "wall");
  EXPECT_THAT(missing.reason, HasSubstr("status 127"));
  EXPECT_EQ(missing.started, 1);
}

TEST(Wall, LeavesOutTheShellOnlyWhereItWouldChangeNothing) {
  const auto words = [](const std::string& command) {
    const auto launch = without_shell(
        {.arguments = {"bash", "-c", command}, .directory = "/", .environment = {{"PATH", "bin"}}});
    return launch ? join(launch->arguments, "|") : "shell";
  };
  EXPECT_EQ(words(" cat  --n=1 'a $b'c \"d e\" ''\n"), "/bin/cat|--n=1|a $bc|d e|");
  EXPECT_EQ(words("build/bench"), "build/bench");
  for (const char* command :
       {"cat $A", "cat \"$A\"", "cat *", "cat ~", "cat a\ncat b", "cat a|cat", "A=1 cat", "cat 'a",
        "cat a\\ b", "cat {a,b}", "cat # a", "time cat", "exit 1", ""}) {
    EXPECT_EQ(words(command), "shell") << command;
  }
}

TEST(Gpus, AskingWhereThereIsNoneIsAFault) {
  Rig rig;
  rig.build("");
  rig.workload("true").gpus = 1;
  fs::remove(rig.scratch / "nvml/count");
  EXPECT_THAT(rig.fault(), HasSubstr("asks for 1 GPU, but NVIDIA's driver does not answer"));
  rig.job.workloads[0].gpus = kGpuIfAny;
  EXPECT_EQ(rig.fault(), "");
}

TEST(Gpus, ARunSeesOnlyThoseThatItLeased) {
  Rig rig;
  rig.add_gpus(3);
  rig.build("");
  Workload& workload = rig.workload("echo \"${CUDA_VISIBLE_DEVICES-all}\" > $RIG/seen");
  const auto seen = [&](int gpus) {
    workload.gpus = gpus;
    EXPECT_EQ(rig.run().fingerprint["driver"], "550.54");
    return rig.text("seen");
  };
  EXPECT_EQ(seen(0), "");
  EXPECT_EQ(seen(2), "GPU-00000000,GPU-11111111");
  const auto held = FileLock::acquire(rig.scratch / "locks/GPU-00000000");
  EXPECT_EQ(seen(kGpuIfAny), "GPU-11111111");
  rig.environment["CUDA_VISIBLE_DEVICES"] = "2";
  EXPECT_EQ(seen(1), "GPU-22222222");
  rig.job.machine.gpu_list = {"GPU-111"};
  EXPECT_EQ(seen(1), "GPU-11111111");
}

TEST(Gpus, ThrottledInEveryRunIsNoValidMeasurement) {
  Rig rig;
  rig.add_gpus(1);
  rig.scratch.write("nvml/0.reasons", "64");
  rig.build("");
  rig.workload(print({{"a", 1}}), "auto").gpus = 1;
  const auto run = rig.run().runs.at(0);
  EXPECT_EQ(run.started, 4);
  EXPECT_EQ(run.results.measurements.at(0).value, std::nullopt);
  EXPECT_EQ(run.results.measurements.at(0).reason,
            "no valid measurement: GPU 0 was throttled: it is too hot");
}

TEST(Gpus, APowerCapIsTheRealSpeedAndARunFarBelowTheOthersIsMarked) {
  Rig rig;
  rig.add_gpus(1);
  rig.scratch.write("nvml/0.rated", "2040");
  rig.scratch.write("nvml/0.reasons", "1");
  rig.scratch.write("clocks", "900\n1000\n300\n");
  rig.build("");
  // Each start holds the card at its cap and at the next clock, until that has been read.
  const std::string load = R"(cd "$FAKE_NVML"
    head -1 ../clocks > 0.clock && sed -i 1d ../clocks && rm -f 0.clock_read
    echo 4 > next && mv next 0.reasons
    until [ -e 0.clock_read ]; do sleep 0.02; done
    echo 1 > next && mv next 0.reasons
  )";
  rig.workload(load + print({{"a", 1}}), "auto").gpus = 1;
  rig.job.rounds = 3;
  rig.job.never_repeats = true;
  std::vector<std::string> clocks;
  const JobResult marked = rig.run();
  for (const auto& run : marked.runs) {
    EXPECT_EQ(run.results.measurements.at(0).value, 1);
    clocks.push_back(run.results.environment.at("gpu_clock"));
  }
  EXPECT_THAT(clocks,
              ElementsAre("900 MHz (power cap)", "1000 MHz (power cap)", "300 MHz (power cap)"));
  EXPECT_THAT(marked.runs.at(1).disturbance, Not(HasSubstr("GPU")));
  EXPECT_THAT(marked.runs.at(2).disturbance, HasSubstr("GPU 0 was throttled to 300 MHz"));
}

TEST(Gpus, ARunBesideAnotherProcessIsRepeated) {
  Rig rig;
  rig.add_gpus(1);
  rig.scratch.write("nvml/0.processes", "1");
  rig.scratch.write("nvml/0.memory", "1000");
  rig.build("");
  rig.workload("rm $FAKE_NVML/0.processes || echo 5000 > $FAKE_NVML/0.memory").gpus = 1;
  const auto run = rig.run().runs.at(0);
  EXPECT_EQ(run.started, 2);
  EXPECT_EQ(run.disturbance, "");
  EXPECT_EQ(run.peak_gpu_memory, 4000U);
}

}  // namespace
}  // namespace perfsheriff::runner

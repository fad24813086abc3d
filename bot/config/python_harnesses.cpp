// Recognises how to install a Python project, and how to run its pytest or asv benchmarks.
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "bot/config/harnesses.h"
#include "core/base/files.h"
#include "core/base/names.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

using Strings = SourceTree::Strings;
using NameSet = std::set<std::string>;

constexpr auto kBenchmarkNames =
    names("bench", "benches", "benchmark", "benchmarking", "benchmarks", "codspeed", "perf");
constexpr auto kTestNames = names("test", "testing", "tests");

// The optional dependencies that a project declares.
struct OptionalDependencies {
  NameSet extras;
  NameSet groups;  // PEP 735's dependency groups, which pip installs with `--group`.
};

std::string unquoted(std::string_view text) {
  std::string word(text);
  std::erase_if(word, [](char letter) { return letter == '"' || letter == '\''; });
  return std::string(trim(word));
}

// The keys of one table of a TOML file, or of one section of an INI file.
NameSet keys_of_table(const SourceTree& project, const std::string& file, std::string_view table) {
  NameSet keys;
  bool inside = false;
  for (const std::string& match :
       project.matches_in(file, R"(^ *\[[a-z[][^]]*\]|^["']?[A-Za-z0-9_.-]+["']? *=)")) {
    if (!match.ends_with('=')) {
      inside = trim(match) == fmt::format("[{}]", table);
    } else if (inside) {
      keys.insert(unquoted(match.substr(0, match.size() - 1)));
    }
  }
  return keys;
}

OptionalDependencies optional_dependencies(const SourceTree& project) {
  OptionalDependencies offered{
      .extras = keys_of_table(project, "pyproject.toml", "project.optional-dependencies"),
      .groups = keys_of_table(project, "pyproject.toml", "dependency-groups")};
  offered.extras.merge(keys_of_table(project, "pyproject.toml", "tool.poetry.extras"));
  offered.extras.merge(keys_of_table(project, "setup.cfg", "options.extras_require"));
  for (const std::string& match : project.matches_in("setup.py", R"(["'][a-z]+["'] *: *\[)")) {
    offered.extras.insert(unquoted(match.substr(0, match.find(':'))));
  }
  return offered;
}

// The extras and groups that tox installs together with a benchmark one, as in "extras =
// benchmark,compare".
NameSet tox_benchmark_extras(const SourceTree& project) {
  NameSet extras;
  for (const std::string& line :
       project.matches_in("tox.ini", "^(extras|dependency_groups) *=[A-Za-z0-9_, -]*")) {
    NameSet listed;
    for (const std::string_view name :
         split(std::string_view(line).substr(line.find('=') + 1), ',')) {
      listed.emplace(trim(name));
    }
    const auto is_listed = [&](std::string_view name) {
      return listed.contains(std::string(name));
    };
    if (std::ranges::any_of(kBenchmarkNames, is_listed)) extras.merge(listed);
  }
  return extras;
}

// Benchmarks that run under pytest share the tests' plugins and conftest.py, so they need the
// tests' dependencies too.
OptionalDependencies needed_by_benchmarks(const SourceTree& project, bool with_tests) {
  OptionalDependencies needed = optional_dependencies(project);
  const NameSet extras = tox_benchmark_extras(project);
  const auto is_relevant = [&](const std::string& name) {
    return std::ranges::count(kBenchmarkNames, name) > 0 || extras.contains(name) ||
           (with_tests && std::ranges::count(kTestNames, name) > 0);
  };
  // Many projects keep all their tools under "dev", which is uv's default.
  const bool has_only_dev = with_tests && std::ranges::none_of(needed.extras, is_relevant) &&
                            std::ranges::none_of(needed.groups, is_relevant);
  const auto is_unneeded = [&](const std::string& name) {
    return has_only_dev ? name != "dev" : !is_relevant(name);
  };
  std::erase_if(needed.extras, is_unneeded);
  std::erase_if(needed.groups, is_unneeded);
  return needed;
}

Strings pip_install(const SourceTree& project, std::string_view harness, bool with_tests) {
  Strings lines;
  std::string command = fmt::format("pip install --quiet {}", harness);
  for (const char* file :
       {"requirements.txt", "requirements-dev.txt", "requirements-test.txt",
        "requirements-bench.txt", "requirements-benchmark.txt", "requirements/test.txt",
        "requirements/tests.txt", "bench/requirements.txt", "benchmarks/requirements.txt"}) {
    if (project.has(file)) command += fmt::format(" -r {}", file);
  }
  const OptionalDependencies needed = needed_by_benchmarks(project, with_tests);
  if (!needed.groups.empty()) lines.emplace_back("pip install --quiet 'pip>=25.1'  # For --group.");
  for (const std::string& group : needed.groups) command += " --group " + quote_if_needed(group);
  if (project.has("setup.py") ||
      !project.matches_in("pyproject.toml", R"(^\[(project|build-system)\])").empty()) {
    const std::string extras = join(Strings(needed.extras.begin(), needed.extras.end()), ",");
    command += " -e " + quote_if_needed(extras.empty() ? "." : ".[" + extras + "]");
  }
  lines.push_back(std::move(command));
  return lines;
}

// The paths to give to pytest. Where pytest would collect a file by itself, its directory is given
// instead, so that new files are measured too.
std::string pytest_paths(const Strings& files) {
  NameSet paths;
  for (const fs::path file : files) {
    const std::string name = file.filename();
    const bool collected = name.starts_with("test_") || name.ends_with("_test.py");
    paths.insert(
        quote_if_needed((fs::path(".") / (collected ? file.parent_path() : file)).string()));
  }
  return join(Strings(paths.begin(), paths.end()), " ");
}

struct PytestOverrides {
  std::string options;
  std::string plugins;  // The packages that define those options.
};

// Overrides the project's `addopts` where they would spoil a measurement: coverage is timed along
// with the code, xdist turns pytest-benchmark off, and `-m` often leaves the benchmarks out.
PytestOverrides pytest_overrides(const SourceTree& project) {
  const auto is_configured = [&](const std::string& pattern) {
    return std::ranges::any_of(
        Strings{"pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"}, [&](const auto& file) {
          // The option is on the `addopts` line, or starts one of its continuation lines.
          return !project.matches_in(file, "^(addopts *=.*[ \"']| +[\"']?)" + pattern).empty();
        });
  };
  PytestOverrides overrides;
  if (is_configured("--cov")) overrides = {" --no-cov", " pytest-cov"};
  if (is_configured("(-n[ =]?(auto|logical|[1-9])|--numprocesses)")) {
    overrides.options += " -n0";
    overrides.plugins += " pytest-xdist";
  }
  if (is_configured("-m.*not (bench|perf|slow)")) overrides.options += " -m ''";
  return overrides;
}

// pytest has no option that selects tests by a regular expression.
constexpr const char* kFilterPlugin = R"py(cat >perfsheriff_plugin.py <<'END'
import os, re, pytest

@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if re.search(os.environ["PERFSHERIFF_FILTER"], item.nodeid)])py";

// Tests for pytest-codspeed have a marker but no `benchmark` fixture, so pytest-benchmark would
// skip them.
constexpr const char* kMarkerPlugin =
    R"py(    for item in items:  # A test that is only marked as a benchmark is timed as a whole.
        if item.get_closest_marker("benchmark") and "benchmark" not in item.fixturenames:
            time_whole(item, item.obj)

def time_whole(item, test):
    import inspect, time
    def timed(**arguments):
        benchmark, end = item.funcargs["benchmark"], time.perf_counter() + 0.2
        benchmark.pedantic(test, kwargs=arguments)  # A slow test is called only this once.
        while (start := time.perf_counter()) < end:
            test(**arguments)
            benchmark.stats.update(time.perf_counter() - start)
    if not inspect.iscoroutinefunction(test):
        item.fixturenames, item.obj = [*item.fixturenames, "benchmark"], timed)py";

// Without this setup, asv would clone the project and build environments of its own.
constexpr const char* kAsvSetup = R"py(python - {} <<'END'
# Writes a configuration with which asv measures this checkout, and installs what it asks for.
import json, os, subprocess, sys, asv.util
config = asv.util.load_json(sys.argv[1], js_comments=True)
config.update(repo=subprocess.getoutput("git rev-parse --show-toplevel"), dvcs="git",
              branches=["HEAD"], results_dir="results", environment_type="existing")
matrix = config.get("matrix", dict())
for variables in (matrix.get("env", dict()), matrix.get("env_nobuild", dict())):
    variables.update((name, all[:1]) for name, all in list(variables.items()) if type(all) is list)
suite = os.path.join(os.path.dirname(sys.argv[1]), config.get("benchmark_dir", "benchmarks"))
json.dump(dict(config, benchmark_dir=os.path.abspath(suite)), open("perfsheriff-asv.json", "w"))
for name, versions in matrix.get("req", matrix).items():
    if name not in ("env", "env_nobuild") and versions not in (None, [None]):
        subprocess.run(["pip", "install", "--quiet", name.replace("pip+", "")])
END)py";

// asv keeps files in the home directory, and adds to the results that it finds beside its
// configuration. So each run gives it a new directory for both.
constexpr const char* kAsvRun = R"sh(export HOME=$PERFSHERIFF_OUTPUT_DIR/asv
mkdir "$HOME" && cp perfsheriff-asv.json "$HOME/asv.conf.json"
commit=$(git rev-parse HEAD)
cd "$HOME"
asv machine --yes >/dev/null
status=0
asv run --python=same --set-commit-hash "$commit" --bench "$PERFSHERIFF_FILTER" \
  --attribute rounds=1 --show-stderr >&2 || status=$?
find results -mindepth 2 ! -name machine.json -exec cp {} "$PERFSHERIFF_OUTPUT" \;
exit $status)sh";

SourceTree python_project(const SourceTree& tree, const Strings& files) {
  const std::vector<SourceTree> projects =
      tree.projects_with(files, {"pyproject.toml", "setup.py"});
  return projects.empty() ? tree : projects.front();
}

}  // namespace

std::optional<Harness> pytest_harness(const SourceTree& tree) {
  const std::string test = "^ *(async )?def (test|bench)";
  const std::string marker = R"(^ *(@|pytestmark\b.*)(pytest\.)?mark\.benchmark\b)";
  const Strings uses{
      test, R"((^ +|[=(] *|return |assert )benchmark(\.pedantic)?\(|@benchmark *$|)" + marker};
  const Strings benchmarks = tree.files({"*.py"}, uses);
  if (benchmarks.empty()) {
    if (tree.files({"test_*.py", "*_test.py"}, {test}).empty()) return std::nullopt;
    return Harness{.name = "pytest",
                   .description = "pytest tests",
                   .build = pip_install(tree, "pytest", true),
                   .run = {"python -m pytest --quiet"},
                   .times_tests = true,
                   .venv = true,
                   .sources = {"test_*.py", "*/test_*.py", "*_test.py"}};
  }
  const SourceTree project = python_project(tree, benchmarks);
  const Strings files = project.files({"*.py"}, uses);
  const PytestOverrides overrides = pytest_overrides(project);
  Strings build = pip_install(project, "pytest pytest-benchmark" + overrides.plugins, true);
  build.emplace_back(kFilterPlugin);
  if (project.contains("*.py", marker)) build.emplace_back(kMarkerPlugin);
  build.emplace_back("END");
  return project.run_here(
      {.name = "pytest",
       .description = "pytest benchmarks",
       .build = std::move(build),
       .run = {"# The plugin, which the build writes, applies $PERFSHERIFF_FILTER.",
               "python -m pytest -p perfsheriff_plugin --continue-on-collection-errors" +
                   overrides.options + " \\",
               R"(  --benchmark-enable --benchmark-only --benchmark-quiet \)",
               R"(  --benchmark-json="$PERFSHERIFF_OUTPUT" )" + pytest_paths(files)},
       .venv = true,
       .sources = source_globs(files)});
}

std::optional<Harness> asv_harness(const SourceTree& tree) {
  const Strings names{"asv.conf.json", "asv.conf.jsonc"};
  const Strings found = tree.files(names, {"."});
  if (found.empty()) return std::nullopt;
  const SourceTree project = python_project(tree, {found.front()});
  const std::string config = project.files(names, {"."}).at(0);
  const Strings named = project.matches_in(config, R"(^ *"benchmark_dir" *: *"[^"]+)");
  const std::string directory =
      named.empty() ? "benchmarks" : named[0].substr(named[0].rfind('"') + 1);

  Strings build = pip_install(project, "asv", false);
  build.push_back(fmt::format(kAsvSetup, quote_if_needed(config)));
  return project.run_here(
      {.name = "asv",
       .description = "asv benchmarks",
       .build = std::move(build),
       .run = {kAsvRun},
       .venv = true,
       .sources = {(fs::path(config).parent_path() / directory / "*").lexically_normal()}});
}

}  // namespace perfsheriff

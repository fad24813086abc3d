#include "bot/cli/torchbench/project.h"

#include <algorithm>
#include <array>

#include "bot/cli/torchbench/regression.h"
#include "bot/config/value.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/model/job.h"

namespace perfsheriff::cli::torchbench {
namespace {

struct KnownRepository {
  std::string_view name;
  std::string_view directory;
};

// The repositories, in the order in which they are built.
constexpr auto kRepositories = std::to_array<KnownRepository>({{"pytorch", "pytorch"},
                                                               {"torchdata", "data"},
                                                               {"torchtext", "text"},
                                                               {"torchvision", "vision"},
                                                               {"torchaudio", "audio"},
                                                               {"torchbench", "benchmark"}});

// Enough for a clean build of PyTorch with CUDA on a small machine.
constexpr Duration kBuildTimeout = 12h;

// TorchBench installs each commit over the previous one. Interleaved runs need the builds side by
// side, so each gets its own virtual environment, which inherits the packages of the environment
// that perfsheriff was started in. The outer environment's scripts, such as `pytest`, name its
// Python and would import its torch. So each script gets a launcher that uses the build's Python.
constexpr std::string_view kMakeEnvironment = R"sh(
python3 - "$PERFSHERIFF_PREFIX" <<'END'
import os, pathlib, re, shlex, site, sys, sysconfig, venv

prefix = pathlib.Path(sys.argv[1])
venv.create(prefix, system_site_packages=True, symlinks=True)
own = next(prefix.glob("lib/python*/site-packages"))
(own / "zz-inherited.pth").write_text("\n".join(site.getsitepackages()) + "\n")

def add_launcher(name, *arguments):
    launcher = prefix / "bin" / name
    if not os.path.lexists(launcher):
        words = " ".join(shlex.quote(str(word)) for word in [prefix / "bin/python", *arguments])
        launcher.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        launcher.chmod(0o755)

for script in pathlib.Path(sysconfig.get_path("scripts")).glob("*"):
    if script.is_file() and os.access(script, os.R_OK | os.X_OK):
        with script.open("rb") as file:
            # With a long path, pip names the interpreter on the second line.
            if re.match(rb"#!(/bin/sh\n'{3}exec')?.*python", file.read(4096)):
                add_launcher(script.name, script)
for name, module in [("pytest", "pytest"), ("pip", "pip"), ("pip3", "pip")]:
    add_launcher(name, "-m", module)
END
hash -r
)sh";

// `setup.py install` was removed in PyTorch 2.16. It is the fallback for commits from before the
// project had a pyproject.toml, which a current pip may be unable to build.
constexpr std::string_view kDefineInstall = R"sh(
python -c 'import pip' 2>/dev/null || python -m ensurepip
install_here() {
  python -m pip install --no-build-isolation "$@" . ||
    { [ ! -e pyproject.toml ] && python setup.py install; }
}
)sh";

// Checks that the module, whose name is appended, is imported from this build. If every commit
// imported the same package, no change could ever be found.
constexpr std::string_view kCheckImport = R"sh(cd / && python -c '
import importlib.util, os, sys
found = importlib.util.find_spec(sys.argv[1])
build = os.path.dirname(os.path.realpath(os.environ["PERFSHERIFF_PREFIX"]))
if found and found.origin and not os.path.realpath(found.origin).startswith(build + "/"):
    sys.exit(f"{found.name} is imported from {found.origin}, and not from this commit. "
             "The build must install it with the `python` on PATH")
' )sh";

constexpr std::string_view kRunV3 = R"sh(cd "$TORCHBENCH_FOLDER"
python run_benchmark.py "$TORCHBENCH_NAME" --run-bisect "$TORCHBENCH_CONFIG" \
  --output "$PERFSHERIFF_OUTPUT")sh";

// run.sh sets the GPU's clock with sudo, which would fail in the sandbox and end the script.
constexpr std::string_view kRunV2 = R"sh(cd "$TORCHBENCH_FOLDER"
if [ -f .github/scripts/run.sh ]; then
  sudo() { if [ "$1" = nvidia-smi ]; then echo "skipped: sudo $*" >&2; else command sudo "$@"; fi; }
  export -f sudo
  results=$(mktemp -d)
  trap 'rm -rf "$results"' EXIT
  bash .github/scripts/run.sh "$results" "$TORCHBENCH_FILTER"
  set -- "$results"/*.json
  cp "$1" "$PERFSHERIFF_OUTPUT"
else
  python -m pytest test_bench.py -k "$TORCHBENCH_FILTER" --ignore_machine_config \
    --benchmark-min-rounds 20 --benchmark-json "$PERFSHERIFF_OUTPUT"
fi)sh";

// pytest's -k for "test_eval[resnet50-cuda-eager]" is "(eval and resnet50 and cuda and eager)".
std::string pytest_filter(const std::vector<std::string>& tests) {
  std::vector<std::string> terms;
  for (std::string test : tests) {
    if (test.starts_with("test_") && test.ends_with(']')) {
      test = replace_all(test.substr(5, test.size() - 6), "[", "-");
    }
    terms.push_back("(" + replace_all(test, "-", " and ") + ")");
  }
  return terms.empty() ? "(not slomo)" : join(terms, " or ");
}

std::vector<Rule> rules_for(const BisectInput& input) {
  std::vector<Rule> rules;
  if (!input.tests.empty()) rules.push_back({.tests = "*", .ignore = true});
  for (const std::string& test : input.tests) {
    if (input.version == Version::V3) {
      rules.push_back({.tests = test,
                       .threshold = bisection_threshold(input.userbenchmark, test),
                       .ignore = false});
    } else {
      rules.push_back({.tests = test.ends_with(']') ? test : "*" + test + "*", .ignore = false});
    }
  }
  return rules;
}

// V2 divides a change by the smaller value, and perfsheriff by the old one. So V2's threshold t
// corresponds to t / (1 + t) for a speed-up.
double v2_threshold(const BisectInput& input) {
  if (input.is_ab_test()) return kDefaultThreshold;
  const double threshold = input.threshold_percent / 100;
  return input.direction == Direction::Increase ? threshold : threshold / (1 + threshold);
}

Workload workload_for(const BisectInput& input, const fs::path& torchbench) {
  Workload workload{
      .suite = "torchbench", .gpus = kGpuIfAny, .timeout = input.timeout_minutes * Duration(1min)};
  workload.measure.emplace();  // TorchBench's files have no place for derived series.
  workload.env["TORCHBENCH_FOLDER"] = input.target == "torchbench" ? "." : torchbench.string();
  if (input.version == Version::V2) {
    workload.command = kRunV2;
    workload.env["TORCHBENCH_FILTER"] = pytest_filter(input.tests);
  } else {
    workload.command = kRunV3;
    workload.env["TORCHBENCH_NAME"] = input.userbenchmark;
    workload.env["TORCHBENCH_CONFIG"] = input.path;
  }
  return workload;
}

}  // namespace

std::vector<std::string_view> repository_names() {
  std::vector<std::string_view> names(kRepositories.size());
  std::ranges::transform(kRepositories, names.begin(), &KnownRepository::name);
  return names;
}

Checkouts find_checkouts(const fs::path& directory) {
  Checkouts checkouts;
  for (const auto& [name, usual] : kRepositories) {
    const bool found = name == "torchbench" ? fs::is_directory(directory / usual)
                                            : fs::exists(directory / usual / ".git");
    if (found) checkouts[std::string(name)] = fs::canonical(directory / usual);
  }
  return checkouts;
}

void configure_project(Config& config, const BisectInput& input, const Checkouts& checkouts,
                       bool install_torchbench, const std::optional<std::string>& custom_build) {
  std::string build(kDefineInstall);
  const fs::path& torchbench = checkouts.at("torchbench");
  for (const KnownRepository& known : kRepositories) {
    const std::string name(known.name);
    if (!checkouts.contains(name)) continue;
    std::string directory = ".";
    if (name == "torchbench") {
      if (name != input.target) directory = shell_quote(torchbench.string());
      if (install_torchbench) build += "(cd " + directory + " && python install.py)\n";
      continue;
    }
    if (name != input.target) {
      config.project.companions.push_back({name, checkouts.at(name).string()});
      directory = "\"$PERFSHERIFF_COMPANION_" + to_variable_name(name) + "\"";
    }
    // pip must not replace the torch that was just built, to satisfy a companion.
    build += fmt::format("(cd {} && install_here{})\n", directory,
                         name == "pytorch" ? "" : " --no-deps");
  }
  Recipe recipe{
      .command = fmt::format("{}(\n{}\n)\n", kMakeEnvironment, custom_build.value_or(build)),
      .timeout = kBuildTimeout};
  if (input.target != "torchbench") {
    recipe.command.append(kCheckImport).append(input.target == "pytorch" ? "torch" : input.target);
  }
  config.project.recipe = recipe;
  // TorchBench keeps its models' data and its results in its own checkout.
  if (input.target != "torchbench") config.testbeds.at(0).machine.writable = {torchbench};
  const Workload workload = workload_for(input, torchbench);
  config.suites = {{.name = workload.suite, .recipe = recipe, .workloads = {workload}}};
  config.suites[0].geomean_threshold.reset();
  config.rules = rules_for(input);
  if (input.version == Version::V2) config.threshold = v2_threshold(input);
}

}  // namespace perfsheriff::cli::torchbench

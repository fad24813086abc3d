#include "bot/cli/torchbench/project.h"

#include <algorithm>
#include <array>

#include "bot/cli/torchbench/signals.h"
#include "bot/config/setting.h"
#include "core/base/files.h"
#include "core/base/shell_word.h"
#include "core/base/text.h"
#include "core/model/gpu_request.h"

namespace perfsheriff::torchbench {
namespace {

struct KnownRepository {
  std::string_view name;
  std::string_view folder;
};

// In the order in which they are built.
constexpr auto kRepositories = std::to_array<KnownRepository>({{"pytorch", "pytorch"},
                                                               {"torchdata", "data"},
                                                               {"torchtext", "text"},
                                                               {"torchvision", "vision"},
                                                               {"torchaudio", "audio"},
                                                               {"torchbench", "benchmark"}});

constexpr Duration kBuildTimeout = 12h;  // PyTorch with CUDA, from nothing, on a small machine.

// TorchBench installs each commit over the last. Ours must exist side by side, so each gets an
// environment of its own, which falls back on the packages of the one that we were started in.
constexpr std::string_view kMakeEnvironment = R"sh(
inherited=$(python3 -c 'import site; print(*site.getsitepackages(), sep="\n")')
python3 -m venv --system-site-packages --without-pip "$PERFSHERIFF_PREFIX"
hash -r
own=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$inherited" > "$own/zz-inherited.pth"
)sh";

constexpr std::string_view kRunV3 = R"sh(cd "$TORCHBENCH_FOLDER"
python run_benchmark.py "$TORCHBENCH_NAME" --run-bisect "$TORCHBENCH_CONFIG" \
  --output "$PERFSHERIFF_OUTPUT")sh";

constexpr std::string_view kRunV2 = R"sh(cd "$TORCHBENCH_FOLDER"
if [ -f .github/scripts/run.sh ]; then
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

std::vector<Rule> rules_for(const BisectConfig& wanted) {
  std::vector<Rule> rules;
  if (!wanted.tests.empty()) rules.push_back({.tests = "*", .ignore = true});
  for (const std::string& test : wanted.tests) {
    if (wanted.version == Version::V3) {
      rules.push_back(
          {.tests = test, .threshold = threshold_of(wanted.userbenchmark, test), .ignore = false});
    } else {
      rules.push_back({.tests = test.ends_with(']') ? test : "*" + test + "*", .ignore = false});
    }
  }
  return rules;
}

// V2 divides by the smaller value, so its threshold for a speed-up is the lower one in our terms.
double v2_threshold(const BisectConfig& wanted) {
  if (wanted.is_ab_test()) return kUsualThreshold;
  const double threshold = wanted.threshold_percent / 100;
  return wanted.direction == Direction::Increase ? threshold : threshold / (1 + threshold);
}

Workload workload_for(const BisectConfig& wanted, const fs::path& torchbench) {
  Workload workload{
      .suite = "torchbench", .gpus = kGpuIfAny, .timeout = wanted.timeout_minutes * Duration(1min)};
  workload.env["TORCHBENCH_FOLDER"] = wanted.target == "torchbench" ? "." : torchbench.string();
  if (wanted.version == Version::V2) {
    workload.command = kRunV2;
    workload.env["TORCHBENCH_FILTER"] = pytest_filter(wanted.tests);
  } else {
    workload.command = kRunV3;
    workload.env["TORCHBENCH_NAME"] = wanted.userbenchmark;
    workload.env["TORCHBENCH_CONFIG"] = wanted.path;
  }
  return workload;
}

}  // namespace

std::vector<std::string_view> repository_names() {
  std::vector<std::string_view> names(kRepositories.size());
  std::ranges::transform(kRepositories, names.begin(), &KnownRepository::name);
  return names;
}

Checkouts checkouts_in(const fs::path& folder) {
  Checkouts checkouts;
  for (const auto& [name, usual] : kRepositories) {
    const bool found = name == "torchbench" ? fs::is_directory(folder / usual)
                                            : fs::exists(folder / usual / ".git");
    if (found) checkouts[std::string(name)] = fs::canonical(folder / usual);
  }
  return checkouts;
}

void describe_project(Config& config, const BisectConfig& wanted, const Checkouts& checkouts,
                      bool install_torchbench) {
  Recipe recipe{.command = std::string(kMakeEnvironment), .timeout = kBuildTimeout};
  const fs::path& torchbench = checkouts.at("torchbench");
  for (const KnownRepository& known : kRepositories) {
    const std::string name(known.name);
    if (!checkouts.contains(name)) continue;
    std::string folder = ".";
    if (name == "torchbench") {
      if (name != wanted.target) folder = shell_word(torchbench.string());
      if (install_torchbench) recipe.command += "(cd " + folder + " && python install.py)\n";
      continue;
    }
    if (name != wanted.target) {
      config.project.companions.push_back({name, checkouts.at(name).string()});
      folder = "\"$PERFSHERIFF_COMPANION_" + variable_form(name) + "\"";
    }
    recipe.command += "(cd " + folder + " && python setup.py install)\n";
  }
  config.project.recipe = recipe;
  // TorchBench keeps its models' data and its results in its own checkout.
  if (wanted.target != "torchbench") config.testbeds.at(0).machine.writable = {torchbench};
  const Workload workload = workload_for(wanted, torchbench);
  config.suites = {{.name = workload.suite, .recipe = recipe, .workloads = {workload}}};
  config.rules = rules_for(wanted);
  if (wanted.version == Version::V2) config.threshold = v2_threshold(wanted);
}

}  // namespace perfsheriff::torchbench

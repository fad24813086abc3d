#include "bot/cli/torchbench/score.h"

#include <cmath>

#include "bot/cli/torchbench/signals.h"
#include "bot/cli/torchbench/yaml_file.h"
#include "core/formats/document.h"

namespace perfsheriff::torchbench {
namespace {

struct Reference {
  double target = 1000;
  double noise = kUsualThreshold;  // A test that is this near counts as unchanged.
  std::map<std::string, double> stable_tests;
};

Reference v2_reference(const Setting& root) {
  Reference reference;
  if (const auto target = root.find("target")) reference.target = positive_number(*target);
  if (const auto noise = root.find("stable_threshold")) reference.noise = positive_number(*noise);
  for (const Setting& test : root.require("tests", "{NAME: {norm: 0.5, stable: true}}").entries()) {
    if (!test.require("stable", "true").flag()) continue;
    reference.stable_tests[test.key()] = positive_number(test.require("norm", "0.5"));
  }
  return reference;
}

Reference v3_reference(const Setting& root) {
  Reference reference;
  const Setting metadata = root.require("metadata", "{devices: [cuda]}");
  for (const std::string& device : metadata.require("devices", "[cuda]").lines()) {
    for (const Setting& test : root.require(device, "[]").items()) {
      if (!test.require("stable", "true").flag()) continue;
      const std::string key =
          fmt::format("test_{}[{}-{}-eager]_latency", test.require("test", "eval").text(),
                      test.require("model", "resnet50").text(), device);
      reference.stable_tests[key] = positive_number(test.require("median_latency", "12.5"));
    }
  }
  return reference;
}

}  // namespace

double score_of(const MetricsFile& run, const std::string& reference_file) {
  const ConfigFile file = read_yaml_file(reference_file);
  const Setting root(file);
  const Reference reference = run.version == Version::V2 ? v2_reference(root) : v3_reference(root);
  if (reference.stable_tests.empty()) throw root.fault("no test is marked stable");
  double logs = 0;
  for (const auto& [test, norm] : reference.stable_tests) {
    const auto found = run.scored.find(test);
    if (found == run.scored.end() || !(found->second > 0)) {
      throw bad_input_at({run.path}, fmt::format("the stable test {} has no time", quote(test)),
                         "A score needs every stable test of " + reference_file);
    }
    const double measured = found->second;
    const double gap = std::abs(measured - norm) / (run.version == Version::V2 ? norm : measured);
    if (gap > reference.noise) logs += std::log(norm / measured);
  }
  return reference.target * std::exp(logs / static_cast<double>(reference.stable_tests.size()));
}

}  // namespace perfsheriff::torchbench

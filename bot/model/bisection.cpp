#include "bot/model/bisection.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kMostInputsInASentence = 8;

// "sort is 12.0% slower"
std::string change_between_builds(const Comparison& effect) {
  const std::string& name = effect.series.key.name;
  if (effect.status_after != Status::Ok) return name + " fails";
  if (effect.status_before != Status::Ok) return name + " works again";
  if (!effect.change) return name + " differs";
  return name + " is " + describe_change(100 * *effect.change, effect.series.unit);
}

}  // namespace

std::string reason_for_dependency(const BuildDifference& difference) {
  std::vector<std::string> inputs;
  for (const auto& [name, before, after] : difference.inputs) {
    if (inputs.size() == kMostInputsInASentence) {
      inputs.push_back(fmt::format("and {} more", difference.inputs.size() - inputs.size()));
      break;
    }
    inputs.push_back(fmt::format("{} was {}, and is {}", name, before, after));
  }
  return fmt::format(
      "New builds of {} agree with each other, but not with its earlier build: {} in them. So "
      "something that the build fetches or uses has changed{}.",
      label_of(difference.revision), change_between_builds(difference.effects.at(0)),
      inputs.empty() ? ", though no Python package, compiler or interpreter that is on record has"
                     : ": " + join(inputs, "; "));
}

std::string reason_for_unstable_build(const BuildDifference& difference) {
  return fmt::format(
      "Builds of one commit, {}, differ by chance: from one to the next, {}. A change of that size "
      "cannot be traced to a commit. Link order, profile-guided optimisation and autotuning are "
      "the usual causes.",
      label_of(difference.revision), change_between_builds(difference.effects.at(0)));
}

}  // namespace perfsheriff

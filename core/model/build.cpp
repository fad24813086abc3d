#include "core/model/build.h"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/hash.h"

namespace perfsheriff {

// Keys name folders that outlive a release. So each part has a label and a length, and an unset
// part adds nothing: a new field leaves the old keys as they were.
std::string key_of(const Build& build) {
  std::string text;
  const auto add = [&](std::string_view label, std::string_view value) {
    if (!value.empty()) text += fmt::format("{} {} {}\n", label, value.size(), value);
  };
  const auto add_pins = [&](std::string_view label, std::vector<Pin> pins) {
    std::ranges::sort(pins, {}, &Pin::name);
    for (const Pin& pin : pins) add(label, pin.commit + " " + pin.name);
  };
  const auto& [recipe, revision] = build;
  add("command", recipe.command);
  add("venv", recipe.venv ? "yes" : "");
  add("incremental", recipe.incremental ? "yes" : "");
  add("commit", revision.commit);
  add("version", revision.version);
  add_pins("companion", revision.companions);
  add_pins("submodule", revision.submodules);
  add("overlay", revision.overlay.commit);
  for (const std::string& glob : revision.overlay.globs) add("glob", glob);
  return short_hash(text);
}

std::string short_sha(std::string_view commit) { return std::string(commit.substr(0, 7)); }

std::string label_of(const Revision& revision) {
  return revision.version.empty() ? short_sha(revision.commit) : revision.version;
}

}  // namespace perfsheriff

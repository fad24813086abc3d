#include "core/model/build.h"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.h"

namespace perfsheriff {

bool can_vary(const Build& build) {
  return !is_published(build.revision) && (!build.recipe.command.empty() || build.recipe.venv);
}

// Keys name cache directories, so they must stay the same across releases. Each part is hashed with
// a label and a length, and an unset part adds nothing. Adding a field therefore keeps old keys.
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
  for (const auto& [name, value] : recipe.env) add("env", name + "=" + value);
  if (recipe.submodules != Recipe().submodules) {
    add("submodules", fmt::format("{}", recipe.submodules.size()));
    for (const std::string& glob : recipe.submodules) add("submodule glob", glob);
  }
  add("version", revision.version);
  if (is_published(revision)) {
    // The commit is left out, because it may be known only after the installation.
    add("install", recipe.install);
    add("commit_command", recipe.commit_command);
    add("index_url", recipe.index_url);
    add("files", recipe.files);
    for (const Package& package : revision.packages)
      add("package", package.name + " " + package.version);
  } else {
    add("commit", revision.commit);
  }
  add("revert", revision.revert);
  add("copy", revision.copy);
  add("layout_seed", revision.layout_seed);
  for (const auto& [companion, in, file, pattern] : recipe.pin_files) {
    add("pin file", fmt::format("{}\n{}\n{}\n{}", companion, in, file, pattern));
  }
  std::vector<Pin> companions = revision.companions;
  for (const std::string& name : revision.from_pin_files) {
    std::erase_if(companions, [&](const Pin& pin) { return pin.name == name; });
  }
  add_pins("companion", companions);
  add_pins("submodule", revision.submodules);
  add("overlay", revision.overlay.commit);
  for (const std::string& glob : revision.overlay.globs) add("glob", glob);
  return short_hash(text);
}

BuildId build_id(const Revision& revision) {
  if (is_published(revision)) return VersionId{revision.version};
  return CommitId{revision.commit};
}

std::string to_string(const BuildId& id) {
  const auto* commit = std::get_if<CommitId>(&id);
  return commit != nullptr ? commit->sha : std::get<VersionId>(id).version;
}

std::string abbreviate(const BuildId& id) {
  constexpr std::size_t kUniqueDigits = 12;
  const auto* commit = std::get_if<CommitId>(&id);
  return commit != nullptr ? commit->sha.substr(0, kUniqueDigits) : to_string(id);
}

std::string short_sha(std::string_view commit) { return std::string(commit.substr(0, 7)); }

std::string label_of(const Revision& revision) {
  if (is_published(revision)) return revision.version;
  const std::string commit = short_sha(revision.commit);
  return revision.revert.empty() ? commit : commit + " without " + short_sha(revision.revert);
}

std::vector<std::string> pip_requirements(const Revision& revision) {
  std::vector<std::string> requirements;
  for (const auto& [name, version] : revision.packages) {
    std::string& requirement = requirements.emplace_back(name);
    if (version.empty()) continue;
    requirement += version.find('+') == std::string::npos ? "===" : "==";
    requirement += version;
  }
  return requirements;
}

}  // namespace perfsheriff

#include "bot/store/ownership.h"

#include <fmt/core.h>

#include "bot/store/marks.h"
#include "core/base/error.h"
#include "core/base/files.h"

namespace perfsheriff {
namespace {

std::string project_and_branch(const Config& config) {
  return fmt::format("{} (branch {})", config.project.name, config.project.branch);
}

std::string owner_mark(Store& store, Mark::Name name) {
  return marks::find(store, name).value_or(Mark()).text;
}

}  // namespace

void require_own_store(Store& store, const Config& config) {
  const std::string file = config.file.filename();
  const std::string owner = owner_mark(store, Mark::Name::ConfigFile);
  std::error_code unknown;
  // If the owner is gone, this is the same configuration under a new name.
  if (!owner.empty() && !file.empty() && owner != file && fs::exists(config.folder / owner) &&
      !fs::equivalent(config.folder / owner, config.file, unknown)) {
    throw bad_input_at(
        {config.file.string()},
        fmt::format("the store in {} belongs to {}", config.state_dir.string(), owner),
        "Give this configuration a state_dir of its own");
  }
  if (!file.empty() && owner != file) marks::set(store, Mark::Name::ConfigFile, {.text = file});
  if (owner_mark(store, Mark::Name::Project).empty()) accept_renaming(store, config);
}

bool is_renamed(Store& store, const Config& config) {
  const std::string owner = owner_mark(store, Mark::Name::Project);
  return !owner.empty() && owner != project_and_branch(config);
}

void accept_renaming(Store& store, const Config& config) {
  marks::set(store, Mark::Name::Project, {.text = project_and_branch(config)});
}

std::string renaming_refusal(Store& store, const Config& config) {
  return fmt::format(
      "the store in {} holds the history of {}, whose newest nightly is not on {}. Give this "
      "configuration a state_dir of its own",
      config.state_dir.string(), owner_mark(store, Mark::Name::Project),
      project_and_branch(config));
}

}  // namespace perfsheriff

#include "bot/store/store.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "bot/config/config.h"
#include "bot/store/status.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/model/state_directory.h"

namespace perfsheriff::store {
namespace {

fs::path prepare(const fs::path& state_dir) {
  make_state_directory(state_dir);
  return store_file_in(state_dir);
}

// Mirrors and downloads do not count, because a subcommand may fetch before it opens the store.
bool is_new(const fs::path& state_dir) {
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(state_dir, unreadable)) {
    const fs::path name = entry.path().filename();
    if (name != "mirrors" && name != "downloads") return false;
  }
  return !unreadable;
}

std::string project_and_branch(const Config& config) {
  return fmt::format("{} (branch {})", config.project.name, config.project.branch);
}

std::string stored_owner(Store& store, StatusEntry::Name name) {
  return status_entries::get(store, name).text;
}

}  // namespace

Store::Store(const fs::path& state_dir) : Database(prepare(state_dir)) {
  migrate(*this, store_file_in(state_dir));
  // With NORMAL, a power cut may lose the last transactions, but never damages the file. Anything
  // that they posted is found again by its marker.
  run_script("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON");
}

Store::Store() : Database(":memory:") { migrate(*this, {}); }

Store Store::existing(const fs::path& state_dir) {
  if (fs::exists(store_file_in(state_dir))) return Store(state_dir);
  log::warning("there is no store in {} yet", state_dir.string());
  return {};
}

fs::path store_file_in(const fs::path& state_dir) { return state_dir / "store.sqlite"; }

void make_state_directory(const fs::path& state_dir) {
  std::error_code fault;
  fs::create_directories(state_dir, fault);
  if (fault) {
    throw bad_input_at({state_dir.string()},
                       "the state directory cannot be made: " + fault.message(),
                       "Name another with state_dir or --state-dir");
  }
  if (is_new(state_dir)) write_file(state_dir / ".gitignore", "*\n");
  make_state_private(state_dir);
}

void require_own_store(Store& store, const Config& config) {
  const std::string file = config.file.filename();
  const std::string owner = stored_owner(store, StatusEntry::Name::ConfigFile);
  std::error_code unknown;
  // If the owner's file no longer exists, this is the same configuration under a new name.
  if (!owner.empty() && !file.empty() && owner != file && fs::exists(config.directory / owner) &&
      !fs::equivalent(config.directory / owner, config.file, unknown)) {
    throw bad_input_at(
        {config.file.string()},
        fmt::format("the store in {} belongs to {}", config.state_dir.string(), owner),
        "Give this configuration a state_dir of its own");
  }
  if (!file.empty() && owner != file)
    status_entries::set(store, StatusEntry::Name::ConfigFile, {.text = file});
  if (stored_owner(store, StatusEntry::Name::Project).empty()) accept_renaming(store, config);
}

bool is_renamed(Store& store, const Config& config) {
  const std::string owner = stored_owner(store, StatusEntry::Name::Project);
  return !owner.empty() && owner != project_and_branch(config);
}

void accept_renaming(Store& store, const Config& config) {
  status_entries::set(store, StatusEntry::Name::Project, {.text = project_and_branch(config)});
}

std::string renaming_refusal(Store& store, const Config& config) {
  return fmt::format(
      "the store in {} holds the history of {}, whose newest nightly is not on {}. Give this "
      "configuration a state_dir of its own",
      config.state_dir.string(), stored_owner(store, StatusEntry::Name::Project),
      project_and_branch(config));
}

// The kinds of failure, by their stored codes.
constexpr std::array kFailureCodes{Error::Kind::GiveUp, Error::Kind::BadInput,
                                   Error::Kind::UnfitMachine};

int failure_code(const Failure& failure) {
  if (failure.kind == Error::Kind::TryAgain) return 0;
  return static_cast<int>(std::ranges::find(kFailureCodes, failure.kind) - kFailureCodes.begin());
}

Failure read_failure(Row& row) {
  return {row.text(), kFailureCodes.at(static_cast<std::size_t>(row.count()))};
}

}  // namespace perfsheriff::store

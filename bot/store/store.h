#pragma once

#include <filesystem>
#include <string>

#include "bot/store/database.h"

namespace perfsheriff {

struct Config;

class Store : public Database {
 public:
  // Makes the folder and the store if they are missing, and migrates an older store.
  explicit Store(const std::filesystem::path& state_dir);

  // For those who only look, and may have mistyped the folder: where there is no store, this says
  // so, makes nothing, and gives an empty one in memory.
  static Store existing(const std::filesystem::path& state_dir);

 private:
  Store();
};

// When to try again what has failed.
struct Retry {
  Time not_before;
  bool held = false;  // The other side asked for this wait, so a restart does not cut it short.
  std::string failure;
};

std::filesystem::path store_file_in(const std::filesystem::path& state_dir);

// It often lies inside the project's checkout, so git is told to ignore it, unless the folder holds
// something else of the user's. A new or an existing one is closed to other accounts.
void make_state_folder(const std::filesystem::path& state_dir);

// The store's format version that this program writes.
int store_format_version();

// Brings the store up to that version. A newer store is refused untouched.
void migrate(Database& database, const std::filesystem::path& file);

// Throws bad input if the store is that of another configuration file beside this one. A store
// that has no owner yet gets this one.
void require_own_store(Store& store, const Config& config);

// Whether `project.name` or `project.branch` is not what the store's history was measured under.
// Only the next poll can tell a renaming from another branch.
bool is_renamed(Store& store, const Config& config);
void accept_renaming(Store& store, const Config& config);
// Why the store cannot go on under the new name.
std::string renaming_refusal(Store& store, const Config& config);

}  // namespace perfsheriff

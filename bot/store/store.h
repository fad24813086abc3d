// The store: one SQLite database in the state directory. It is the bot's only state, so the daemon
// can resume from it after `kill -9` at any moment. docs/schema.md lists the tables.
//
// Each group of tables has a header of functions that take a Store, so a change to one table
// recompiles only its users. This header opens the store and checks whose it is. It is implemented
// by store.cpp and, for the schema, by migrations.cpp.
#pragma once

#include <filesystem>
#include <string>

#include "bot/store/database.h"
#include "core/base/error.h"

namespace perfsheriff {
struct Config;
}

namespace perfsheriff::store {

class Store : public Database {
 public:
  // Creates the directory and the store if they are missing, and migrates an older store.
  explicit Store(const std::filesystem::path& state_dir);

  // For commands that only read, where the directory may be mistyped. If there is no store, this
  // logs a warning, creates nothing, and returns an empty store in memory.
  static Store existing(const std::filesystem::path& state_dir);

 private:
  Store();
};

// When to retry a queue entry that has failed, and why it failed.
struct Retry {
  Time not_before;
  bool held = false;  // The server asked for this wait, so a restart does not shorten it.
  std::string failure;
};

// A final failure is stored in two columns: its message, and then this code in `bad_input`. A
// transient failure whose retries are used up is stored as a permanent one.
int failure_code(const Failure& failure);
Failure read_failure(Row& row);

std::filesystem::path store_file_in(const std::filesystem::path& state_dir);

// Creates the state directory if needed, and closes it to other accounts. It is often inside the
// project's checkout, so it gets a .gitignore, unless it already holds files of the user's.
void make_state_directory(const std::filesystem::path& state_dir);

// The store's format version that this program writes.
int store_format_version();

// Brings the store up to that version. Throws if the store is newer, and leaves it untouched.
void migrate(Database& database, const std::filesystem::path& file);

// A store belongs to one configuration file, and holds the history of one branch of one project.
// Another branch's nightlies would look like a force-push, and close issues that are not fixed.
//
// Throws bad input if the store belongs to another configuration file in the same directory. A
// store without an owner is assigned to this configuration.
void require_own_store(Store& store, const Config& config);

// Whether `project.name` or `project.branch` differs from the one that the store has recorded. Only
// the next poll can tell whether the branch was renamed or is a different one.
bool is_renamed(Store& store, const Config& config);
void accept_renaming(Store& store, const Config& config);
// The error message for when it is a different branch.
std::string renaming_refusal(Store& store, const Config& config);

}  // namespace perfsheriff::store

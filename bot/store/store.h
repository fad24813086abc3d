// The store is the only state: after `kill -9` at any instant, the daemon goes on from it.
//
// Each table has a header of functions that take a Store. A source file includes those that it
// uses, so a change to one table recompiles only its users.
#pragma once

#include <filesystem>
#include <string>

#include "bot/store/database.h"

namespace perfsheriff {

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

}  // namespace perfsheriff

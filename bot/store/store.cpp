#include "bot/store/store.h"

#include "bot/store/migrations.h"
#include "bot/store/state_folder.h"
#include "core/base/files.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

fs::path prepare(const fs::path& state_dir) {
  make_state_folder(state_dir);
  return store_file_in(state_dir);
}

}  // namespace

Store::Store(const fs::path& state_dir) : Database(prepare(state_dir)) {
  migrate(*this, store_file_in(state_dir));
  // A power cut may then lose the last commits, but never damages the file. What they had
  // posted is found again by its marker.
  run_script("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON");
}

Store::Store() : Database(":memory:") { migrate(*this, {}); }

Store Store::existing(const fs::path& state_dir) {
  if (fs::exists(store_file_in(state_dir))) return Store(state_dir);
  log::warning("there is no store in {} yet", state_dir.string());
  return {};
}

}  // namespace perfsheriff

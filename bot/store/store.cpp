#include "bot/store/store.h"

#include "bot/store/migrations.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

fs::path file_in(const fs::path& state_dir) { return state_dir / "store.sqlite"; }

fs::path prepare(const fs::path& state_dir) {
  std::error_code fault;
  const bool made = fs::create_directories(state_dir, fault);
  if (fault) {
    throw bad_input_at({state_dir.string()}, "the state folder cannot be made: " + fault.message(),
                       "Name another with state_dir or --state-dir");
  }
  // It often lies inside the project's checkout.
  if (made) write_file(state_dir / ".gitignore", "*\n");
  return file_in(state_dir);
}

}  // namespace

Store::Store(const fs::path& state_dir) : Database(prepare(state_dir)) {
  migrate(*this, file_in(state_dir));
  // A power cut may then lose the last commits, but never damages the file. What they had
  // posted is found again by its marker.
  run_script("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON");
}

Store::Store() : Database(":memory:") { migrate(*this, {}); }

Store Store::existing(const fs::path& state_dir) {
  if (fs::exists(file_in(state_dir))) return Store(state_dir);
  log::warning("there is no store in {} yet", state_dir.string());
  return {};
}

}  // namespace perfsheriff

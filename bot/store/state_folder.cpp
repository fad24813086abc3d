#include "bot/store/state_folder.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/model/state_directory.h"

namespace perfsheriff {
namespace {

// A subcommand may have fetched before it opens the store.
bool is_new(const fs::path& state_dir) {
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(state_dir, unreadable)) {
    const fs::path name = entry.path().filename();
    if (name != "mirrors" && name != "downloads") return false;
  }
  return !unreadable;
}

}  // namespace

fs::path store_file_in(const fs::path& state_dir) { return state_dir / "store.sqlite"; }

void make_state_folder(const fs::path& state_dir) {
  std::error_code fault;
  fs::create_directories(state_dir, fault);
  if (fault) {
    throw bad_input_at({state_dir.string()}, "the state folder cannot be made: " + fault.message(),
                       "Name another with state_dir or --state-dir");
  }
  if (is_new(state_dir)) write_file(state_dir / ".gitignore", "*\n");
  make_state_private(state_dir);
}

}  // namespace perfsheriff

#include "bot/store/backup.h"

#include <array>
#include <fstream>

#include <fcntl.h>
#include <unistd.h>

#include "bot/store/database.h"
#include "bot/store/status.h"
#include "bot/store/store.h"
#include "core/base/error.h"
#include "core/base/files.h"

namespace perfsheriff::store {
namespace {

constexpr std::array kParts{"", "-wal", "-shm", "-journal"};

fs::path part_of(const fs::path& file, const char* suffix) { return file.string() + suffix; }

bool is_sqlite(const fs::path& file) {
  constexpr std::string_view kMagic = "SQLite format 3";
  std::string start(kMagic.size(), '\0');
  if (fs::is_regular_file(file)) std::ifstream(file).read(start.data(), std::ssize(start));
  return start == kMagic;
}

// Other programs set `user_version` too, so that alone does not identify a store.
bool is_store(Database& database) {
  return database.one(
             "SELECT count(*) FROM sqlite_master WHERE name IN ('nightlies', 'points', 'cases')",
             {}, &Row::count) == 3;
}

bool holds_store(const fs::path& file) {
  if (!is_sqlite(file)) return false;
  try {
    Database database(file);
    return is_store(database);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::GiveUp) throw;
    return false;
  }
}

// Whether the database has a write-ahead log with changes that are not in the main file.
bool has_log(const fs::path& file) {
  const fs::path log = part_of(file, "-wal");
  return fs::exists(log) && fs::file_size(log) > 0;
}

void flush(const fs::path& path) {
  const FileDescriptor handle(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!handle || ::fsync(handle.get()) != 0) throw system_failure("write out " + path.string());
}

// A temporary file next to its destination. It is removed unless it is moved into place.
class TemporaryFile {
 public:
  explicit TemporaryFile(const fs::path& place)
      : place_(fs::absolute(place)), path_(fmt::format("{}.draft-{}", place_.string(), getpid())) {
    remove();
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { remove(); }

  const fs::path& path() const { return path_; }

  void move_into_place() const {
    flush(path_);
    fs::rename(path_, place_);
    flush(place_.parent_path());
  }

 private:
  void remove() const {
    std::error_code absent;
    for (const char* suffix : kParts) fs::remove(part_of(path_, suffix), absent);
  }

  fs::path place_;
  fs::path path_;
};

void check_destination(const fs::path& file, const fs::path& store) {
  const auto refuse_if = [&](bool wrong, std::string_view cause) {
    if (wrong) throw bad_input_at({file.string()}, cause, "Name another file for the backup");
  };
  const fs::path directory = fs::absolute(file).parent_path();
  refuse_if(fs::is_directory(file), "it is a directory");
  refuse_if(!fs::is_directory(directory), "its directory does not exist");
  refuse_if(::access(directory.c_str(), W_OK) != 0, "its directory cannot be written to");
  for (const char* suffix : kParts) {
    refuse_if(fs::weakly_canonical(file) == fs::weakly_canonical(part_of(store, suffix)),
              "it is the store itself");
  }
  if (!fs::exists(file) || (fs::is_regular_file(file) && fs::is_empty(file))) return;
  refuse_if(has_log(file), "it is a database that is in use");
  refuse_if(!holds_store(file), "it exists, and is no earlier backup");
}

void check_format(Database& database, const fs::path& file) {
  const int version = database.one("PRAGMA user_version", {}, &Row::count).value_or(0);
  if (version == 0 || !is_store(database)) {
    throw bad_input_at({file.string()}, "it is not a store of perfsheriff's");
  }
  if (version <= store_format_version()) return;
  throw bad_input_at({file.string()},
                     fmt::format("its format version {} is newer than this perfsheriff", version),
                     "Upgrade perfsheriff");
}

// VACUUM INTO makes a copy that is not in WAL mode, and `migrate` assumes that a store of the
// current format is.
void make_ready(Database& copy) { copy.run_script("PRAGMA journal_mode = WAL"); }

void check_backup(const fs::path& copy, const fs::path& file) {
  std::string fault;
  try {
    Database database(copy);
    check_format(database, file);
    fault = database.one("PRAGMA integrity_check(1)", {}, &Row::text).value_or("");
    make_ready(database);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::GiveUp) throw;
    fault = error.what();
  }
  if (fault == "ok") return;
  throw bad_input_at({file.string()}, "it is cut off or damaged: " + fault, "Take another backup");
}

// Moves the store into a new directory. Its log moves too, or SQLite would apply that to the
// restored file.
std::optional<fs::path> set_aside(const fs::path& store) {
  std::optional<fs::path> directory;
  for (const char* suffix : kParts) {
    const fs::path part = part_of(store, suffix);
    if (!fs::exists(part)) continue;
    for (int number = 1; !directory; ++number) {
      const fs::path next = store.parent_path() / fmt::format("replaced-{}", number);
      if (fs::create_directory(next)) directory = next;
    }
    fs::rename(part, *directory / part.filename());
  }
  return directory;
}

}  // namespace

void back_up_store(const fs::path& state_dir, const fs::path& file) {
  const fs::path store = store_file_in(state_dir);
  if (!fs::exists(store)) {
    throw bad_input_at({state_dir.string()}, "there is no store here to back up",
                       "Name the state directory with state_dir or --state-dir");
  }
  check_destination(file, store);
  const TemporaryFile temporary(file);
  // The backup gets the permissions of the file that it replaces, or otherwise those of the store.
  write_file(temporary.path(), "");
  fs::permissions(temporary.path(), fs::status(fs::exists(file) ? file : store).permissions() |
                                        fs::perms::owner_write);
  {
    Database source(store);
    check_format(source, store);
    source.write("VACUUM INTO ?", {temporary.path().string()});
    Database copy(temporary.path());
    make_ready(copy);
  }
  temporary.move_into_place();
}

std::optional<fs::path> restore_store(const fs::path& file, const fs::path& state_dir, Time now) {
  if (!is_sqlite(file)) {
    throw bad_input_at({file.string()},
                       fs::exists(file) ? "it is no backup" : "there is no such file",
                       "Name a file that `perfsheriff backup` wrote");
  }
  if (has_log(file)) {
    throw bad_input_at({file.string()}, "it is a store whose latest changes lie in its -wal file",
                       "Make a backup of it with `perfsheriff backup`, and restore that");
  }
  const fs::path store = store_file_in(state_dir);
  const TemporaryFile temporary(store);
  fs::copy_file(file, temporary.path());
  fs::permissions(temporary.path(), fs::perms::owner_write, fs::perm_options::add);
  check_backup(temporary.path(), file);
  // The copy is not migrated here, which is safe because every format version has this table.
  Database(temporary.path())
      .write("INSERT OR REPLACE INTO marks VALUES (?, ?, '')", {StatusEntry::Name::Restored, now});
  std::optional<fs::path> replaced = set_aside(store);
  temporary.move_into_place();
  return replaced;
}

}  // namespace perfsheriff::store

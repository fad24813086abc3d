#include "core/formats/nsys_export.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include <fmt/core.h>
#include <sqlite3.h>

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/profile.h"

namespace perfsheriff::formats {
namespace {

constexpr double kSecondsPerTick = 1e-9;
// Shorter gaps are the latency of an ordinary launch, and are not told apart.
constexpr double kShortestWait = 50e-6;
constexpr std::string_view kNextLaunch = "next launch";
constexpr int kLongestExportValue = 16 << 20;
constexpr int kLongestExportStatement = 100'000;
constexpr int kStepsBetweenClockChecks = 100;  // Of SQLite's virtual machine.
// On a page, a row takes a cell of at least four bytes and a pointer of two.
constexpr std::size_t kSmallestExportRow = 6;

// By `copyKind`. The export's own table of these is missing in old versions.
constexpr auto kCopyKinds = names(
    "unknown", "host to device", "device to host", "host to array", "array to host",
    "array to array", "array to device", "device to array", "device to device", "host to host",
    "peer to peer", "unified host to device", "unified device to host", "unified device to device");

// One row of a query.
struct ExportRow {
  sqlite3_stmt* statement;

  std::int64_t integer(int column) const { return sqlite3_column_int64(statement, column); }
  double seconds(int column) const {
    return static_cast<double>(integer(column)) * kSecondsPerTick;
  }
  std::string text(int column) const {
    const unsigned char* start = sqlite3_column_text(statement, column);
    return {start, start + sqlite3_column_bytes(statement, column)};
  }
  // The size of all of its texts and blobs.
  std::size_t text_bytes() const {
    std::size_t bytes = 0;
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
      const int type = sqlite3_column_type(statement, column);
      if (type != SQLITE_TEXT && type != SQLITE_BLOB) continue;
      bytes += static_cast<std::size_t>(sqlite3_column_bytes(statement, column));
    }
    return bytes;
  }
};

// Measured code could have written the file, so no SQL in it may run. It is opened read-only, which
// rules out triggers, and without views, virtual tables or computed columns. Its tables are only
// scanned, within limits on the time and on the amount of data.
class ExportFile {
 public:
  ExportFile(std::string& bytes, std::string_view origin, Duration time_limit)
      : origin_(origin), size_(bytes.size()), time_limit_(time_limit) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open(":memory:", &opened);
    database_.reset(opened);
    if (status != SQLITE_OK) throw std::bad_alloc();
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    sqlite3_drop_modules(opened, nullptr);
    sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, kLongestExportValue);
    sqlite3_limit(opened, SQLITE_LIMIT_SQL_LENGTH, kLongestExportStatement);
    sqlite3_progress_handler(opened, kStepsBetweenClockChecks, is_overdue, this);
    const auto size = static_cast<sqlite3_int64>(size_);
    if (sqlite3_deserialize(opened, "main", reinterpret_cast<unsigned char*>(bytes.data()), size,
                            size, SQLITE_DESERIALIZE_READONLY) != SQLITE_OK) {
      throw unreadable(sqlite3_errmsg(opened));
    }
    query("PRAGMA cell_size_check = ON", [](const ExportRow&) {});
    query("SELECT name FROM sqlite_master WHERE type = 'table'",
          [&](const ExportRow& row) { tables_.insert(row.text(0)); });
  }
  // SQLite's progress handler holds this object's address.
  ExportFile(const ExportFile&) = delete;
  ExportFile& operator=(const ExportFile&) = delete;

  bool has(const std::string& table) const { return tables_.contains(table); }

  // nsys leaves out the tables that would be empty.
  template <class Visit>
  void scan(const std::string& table, std::string_view columns, Visit visit) const {
    if (!has(table)) return;
    // One call of an SQL function can take hours, and the progress handler cannot interrupt it.
    query(fmt::format("PRAGMA table_xinfo({})", table), [&](const ExportRow& row) {
      constexpr int kHidden = 6;  // The pragma's column that marks a computed one.
      if (row.integer(kHidden) != 0) throw unreadable(table + " has a computed column");
    });
    query(fmt::format("SELECT {} FROM {}", columns, table), visit);
  }

  [[nodiscard]] Error unreadable(std::string_view cause) const {
    return bad_input_at({origin_},
                        fmt::format("it is no export of Nsight Systems: {}", printable(cause)),
                        "Write it with `nsys profile --export=sqlite`");
  }

 private:
  static int is_overdue(void* file) {
    const auto& self = *static_cast<const ExportFile*>(file);
    return self.reading_.elapsed() > self.time_limit_ ? 1 : 0;
  }

  [[nodiscard]] Error failure(int status) const {
    if (status != SQLITE_INTERRUPT) return unreadable(sqlite3_errmsg(database_.get()));
    return bad_input_at({origin_},
                        fmt::format("reading it took more than {}", format_duration(time_limit_)),
                        "Trace fewer iterations");
  }

  template <class Visit>
  void query(const std::string& sql, Visit visit) const {
    sqlite3_stmt* prepared = nullptr;
    int status = sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &prepared, nullptr);
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> held(prepared,
                                                                          sqlite3_finalize);
    if (status != SQLITE_OK) throw failure(status);
    // Pages that are linked twice, or a column's default, can repeat data without end. Text that is
    // stored as UTF-16 grows by less than this factor.
    const std::size_t most_bytes = 2 * size_;
    std::size_t bytes = 0;
    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) {
      const ExportRow row{prepared};
      bytes += kSmallestExportRow + row.text_bytes();
      if (bytes > most_bytes) throw unreadable("a table has more data than the file can hold");
      visit(row);
    }
    if (status != SQLITE_DONE) throw failure(status);
  }

  std::string origin_;
  std::size_t size_;
  Duration time_limit_;
  Stopwatch reading_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
  std::set<std::string> tables_;
};

// Turns "void scale<float>(T1 *, int)" into "scale<float>", as perf names functions.
std::string_view without_signature(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(5);
  int open = 0;
  for (std::size_t at = name.size(); name.ends_with(')') && at-- > 1;) {
    open += static_cast<int>(name[at] == ')') - static_cast<int>(name[at] == '(');
    if (open == 0) return name.substr(0, at);
  }
  return name;
}

class NsysReader {
 public:
  explicit NsysReader(const ExportFile& file) {
    file.scan("StringIds", "id, value", [&](const ExportRow& row) {
      strings_[row.integer(0)] = first_bytes(without_signature(row.text(1)), kLongestProfileName);
    });
    file.scan("PROCESSES", "globalPid, name", [&](const ExportRow& row) {
      programs_[row.integer(0)] = first_bytes(row.text(1), kLongestPath);
    });
    file.scan(
        "CUPTI_ACTIVITY_KIND_KERNEL",
        "start, end, deviceId, demangledName, globalPid, registersPerThread, "
        "staticSharedMemory + dynamicSharedMemory, gridX, gridY, gridZ, blockX, blockY, blockZ",
        [&](const ExportRow& row) { add_kernel(row); });
    file.scan(
        "CUPTI_ACTIVITY_KIND_MEMCPY", "start, end, deviceId, copyKind", [&](const ExportRow& row) {
          const auto kind = static_cast<std::size_t>(row.integer(3));
          add_activity(row, {.name = fmt::format(
                                 "memcpy, {}", kCopyKinds.at(kind < kCopyKinds.size() ? kind : 0)),
                             .activity = Activity::Copy});
        });
    file.scan("CUPTI_ACTIVITY_KIND_MEMSET", "start, end, deviceId", [&](const ExportRow& row) {
      add_activity(row, {.name = "memset", .activity = Activity::Copy});
    });
    file.scan("CUPTI_ACTIVITY_KIND_RUNTIME", "start, end, nameId",
              [&](const ExportRow& row) { add_host_call(row); });
  }

  std::vector<ProfileEntry> finish() && {
    std::ranges::sort(host_calls_, {}, &Period::start);
    std::vector<ProfileEntry> entries;
    entries.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) entries.push_back(entry);
    for (const auto& [awaited, seconds] : idle_times()) {
      entries.push_back({.name = "GPU idle",
                         .shapes = std::string(awaited),
                         .self_seconds = seconds,
                         .activity = Activity::GpuIdle});
    }
    return entries;
  }

 private:
  static constexpr std::size_t kLongestPath = 4096;

  struct Period {
    double start = 0;
    double end = 0;
    std::string_view name;
  };

  void add_kernel(const ExportRow& row) {
    add_activity(row, {.name = strings_[row.integer(3)],
                       .activity = Activity::Kernel,
                       .binary = programs_[row.integer(4)],
                       .launch = {.registers = row.integer(5),
                                  .shared_bytes = row.integer(6),
                                  .grid = {row.integer(7), row.integer(8), row.integer(9)},
                                  .block = {row.integer(10), row.integer(11), row.integer(12)}}});
  }

  // The row starts with the start, the end and the device.
  void add_activity(const ExportRow& row, ProfileEntry entry) {
    entry.calls = 1;
    entry.self_seconds = row.seconds(1) - row.seconds(0);
    if (entry.self_seconds < 0 || entry.name.empty()) return;
    const auto [place, is_new] = entries_.try_emplace(entry.name, entry);
    if (!is_new) merge_into(place->second, entry);
    busy_[row.integer(2)].push_back({row.seconds(0), row.seconds(1), place->first});
  }

  void add_host_call(const ExportRow& row) {
    // Drop the version, as in "cudaMalloc_v3020".
    std::string_view name = strings_[row.integer(2)];
    name = name.substr(0, name.rfind("_v"));
    // A host that waits for a GPU is not what that GPU waits for.
    if (name.ends_with("Synchronize") || row.seconds(1) - row.seconds(0) < kShortestWait / 2)
      return;
    host_calls_.push_back({row.seconds(0), row.seconds(1), name});
  }

  // `gap` is named after the activity that ends it.
  std::string_view awaited_in(const Period& gap) const {
    if (gap.end - gap.start < kShortestWait) return kNextLaunch;
    // A call that fills most of the gap holds its middle.
    auto call =
        std::ranges::upper_bound(host_calls_, (gap.start + gap.end) / 2, {}, &Period::start);
    if (call == host_calls_.begin()) return gap.name;
    --call;
    const double overlap = std::min(call->end, gap.end) - std::max(call->start, gap.start);
    return 2 * overlap > gap.end - gap.start ? call->name : gap.name;
  }

  std::map<std::string_view, double> idle_times() {
    std::map<std::string_view, double> idle;
    for (auto& [device, periods] : busy_) {
      idle.try_emplace(kNextLaunch);
      std::ranges::sort(periods, {},
                        [](const Period& one) { return std::tie(one.start, one.name); });
      double busy_until = periods.front().start;
      for (const Period& period : periods) {
        if (period.start > busy_until) {
          idle[awaited_in({busy_until, period.start, period.name})] += period.start - busy_until;
        }
        busy_until = std::max(busy_until, period.end);
      }
    }
    return idle;
  }

  std::map<std::int64_t, std::string> strings_;
  std::map<std::int64_t, std::string> programs_;  // By process.
  std::map<std::string, ProfileEntry> entries_;
  std::map<std::int64_t, std::vector<Period>> busy_;  // By device.
  std::vector<Period> host_calls_;
};

}  // namespace

bool is_sqlite_file(std::string_view bytes) { return bytes.starts_with("SQLite format 3"); }

std::vector<ProfileEntry> read_nsys_export(std::string bytes, std::string_view origin,
                                           Duration time_limit) {
  const ExportFile file(bytes, origin, time_limit);
  if (!file.has("StringIds")) throw file.unreadable("it has no table StringIds");
  std::vector<ProfileEntry> entries = NsysReader(file).finish();
  if (entries.empty()) {
    throw bad_input_at({std::string(origin)}, "Nsight Systems saw no kernel and no copy",
                       "Check that the command uses a GPU, and that nsys is as new as the driver");
  }
  return entries;
}

}  // namespace perfsheriff::formats

#include "core/formats/nsys_export.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "core/formats/trace.h"
#include "tests/support/expect.h"

namespace perfsheriff::formats {
namespace {

// The columns that the reader uses. Times are nanoseconds.
constexpr const char* kNsysTables = R"(
  CREATE TABLE StringIds (id, value);
  CREATE TABLE PROCESSES (globalPid, name);
  CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, nameId);
  CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, deviceId, copyKind);
  CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, demangledName, globalPid,
    registersPerThread, staticSharedMemory, dynamicSharedMemory, gridX, gridY DEFAULT 1,
    gridZ DEFAULT 1, blockX DEFAULT 128, blockY DEFAULT 1, blockZ DEFAULT 1);
  INSERT INTO PROCESSES VALUES (7, './bench');
  INSERT INTO StringIds VALUES (1, 'void mix<(int)4>(T1 *, void (*)(int))'), (2, 'scale(float *)'),
    (3, 'cudaMalloc_v3020'), (4, 'cudaDeviceSynchronize_v3020');)";

std::string database_of(const std::string& sql) {
  sqlite3* database = nullptr;
  sqlite3_open(":memory:", &database);
  EXPECT_EQ(sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
      << sqlite3_errmsg(database);
  sqlite3_int64 size = 0;
  unsigned char* data = sqlite3_serialize(database, "main", &size, 0);
  std::string bytes(data, data + size);
  sqlite3_free(data);
  sqlite3_close(database);
  return bytes;
}

std::string kernel_row(int name, int start_us, int end_us, int device = 0, int grid = 64) {
  return fmt::format(
      "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES ({}000, {}000, {}, {}, 7, 40, 1024, 512, {}, "
      "1, 1, 128, 1, 1);",
      start_us, end_us, device, name, grid);
}

std::vector<std::string> nsys_lines(const std::string& rows) {
  std::vector<std::string> lines;
  for (const ProfileEntry& entry : read_trace(database_of(kNsysTables + rows), "nsys.sqlite")) {
    lines.push_back(fmt::format("{} {} [{}] {:g}", name_of(entry.activity), entry.name,
                                entry.shapes, entry.self_seconds * 1e6));
  }
  return lines;
}

TEST(NsysExport, GivesKernelsCopiesAndWhatAnIdleGpuWaitedFor) {
  EXPECT_THAT(nsys_lines(kernel_row(1, 1000, 1100) + kernel_row(2, 1110, 1200) +
                         kernel_row(1, 1500, 1600) + kernel_row(2, 2000, 2100) + R"(
    INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (2100000, 2150000, 0, 2);
    INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (0, 900000, 3), (1210000, 1490000, 3),
      (1510000, 1990000, 4);)"),
              ElementsAre("copy memcpy, device to host [] 50", "kernel mix<(int)4> [] 200",
                          "kernel scale [] 190", "gpu_idle GPU idle [cudaMalloc] 300",
                          "gpu_idle GPU idle [next launch] 10", "gpu_idle GPU idle [scale] 400"));
}

TEST(NsysExport, AGpuIsBusyWhileAnyOfItsOwnStreamsIs) {
  EXPECT_THAT(
      nsys_lines(kernel_row(2, 0, 1000) + kernel_row(2, 100, 200) + kernel_row(2, 900, 1100) +
                 kernel_row(1, 0, 100, 1) + kernel_row(1, 300, 400, 1)),
      ElementsAre("kernel mix<(int)4> [] 200", "kernel scale [] 1300",
                  "gpu_idle GPU idle [mix<(int)4>] 200", "gpu_idle GPU idle [next launch] 0"));
}

TEST(NsysExport, KeepsTheSettingsThatAllLaunchesShare) {
  const ProfileEntry kernel =
      read_nsys_export(database_of(kNsysTables + kernel_row(1, 0, 1) + kernel_row(1, 1, 2, 0, 8)),
                       "")
          .at(0);
  EXPECT_EQ(kernel.calls, 2);
  EXPECT_EQ(kernel.binary, "./bench");
  EXPECT_EQ(kernel.launch,
            (LaunchSettings{.registers = 40, .shared_bytes = 1536, .block = {128, 1, 1}}));
}

TEST(NsysExport, RefusesWhatIsNone) {
  const auto refusal = [](const std::string& bytes) {
    return error_of([&] { read_trace(bytes, "x.sqlite"); });
  };
  EXPECT_THAT(refusal(database_of(kNsysTables)),
              HasSubstr("x.sqlite: Nsight Systems saw no kernel"));
  EXPECT_THAT(refusal(database_of("CREATE TABLE other (x)")), HasSubstr("no table StringIds"));
  EXPECT_THAT(refusal(database_of("CREATE TABLE StringIds (x)")), HasSubstr("no such column: id"));
  EXPECT_THAT(refusal(database_of(kNsysTables).substr(0, 5000)), HasSubstr("malformed"));
}

TEST(NsysExport, RunsNoSqlThatTheFileHolds) {
  const auto refusal = [](const std::string& sql) {
    return error_of([&] { read_trace(database_of(sql), "x.sqlite"); });
  };
  const std::string endless =
      "CREATE VIEW StringIds (id, value) AS"
      " WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i), '' FROM n;";
  EXPECT_THAT(refusal(endless), HasSubstr("no table StringIds"));
  EXPECT_THAT(
      refusal(endless + "PRAGMA writable_schema = ON; UPDATE sqlite_master SET type = 'table'"),
      HasSubstr("it is no export"));
  EXPECT_THAT(refusal("CREATE TABLE StringIds (id, value AS (hex(zeroblob(id))))"),
              HasSubstr("StringIds has a computed column"));
}

TEST(NsysExport, LimitsTheDataAndTheTime) {
  const std::string many_rows =
      "CREATE TABLE StringIds (id); INSERT INTO StringIds"
      " WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1000) SELECT i FROM "
      "n;"
      "ALTER TABLE StringIds ADD value DEFAULT ";
  EXPECT_THAT(
      error_of([&] { read_nsys_export(database_of(many_rows + std::string(1000, 'x')), "x"); }),
      HasSubstr("more data than the file can hold"));
  EXPECT_THAT(error_of([&] { read_nsys_export(database_of(many_rows + "x"), "x", 0s); }),
              HasSubstr("reading it took more than"));
}

}  // namespace
}  // namespace perfsheriff::formats

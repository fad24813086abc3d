// Reads TorchBench's result files, and finds a platform's earlier results.
//
// Unlike the readers in core/formats, this leaves keys, units and text values unchanged, because
// they are written back into files that TorchBench's own tools read.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff::cli::torchbench {

// V2 writes pytest-benchmark's JSON, and V3 has "userbenchmarks" with a format of their own.
enum class Version { V2, V3 };

// A key and its value, as the file has them.
struct RawValue {
  std::string key;
  std::string text;
  std::optional<double> number;  // Unset for text such as "failed", and for NaN.
};
using RawValues = std::vector<RawValue>;

struct MetricsFile {
  std::string path;
  Version version = Version::V3;
  std::string name;  // The userbenchmark's name.
  std::string commit;
  std::string pytorch_version;
  RawValues environment;
  RawValues metrics;                     // V2: each test's mean.
  std::map<std::string, double> scored;  // The values that the score uses. V2: each test's median.
};

MetricsFile read_metrics_file(const std::string& path);
// Parses `content`. `path` names the file in errors.
MetricsFile read_metrics(std::string content, const std::string& path);

using Day = std::chrono::sys_days;

// Parses a date such as "2024-01-31". `flag` names the option in errors.
Day parse_day(std::string_view text, std::string_view flag);
std::string format_day(Day day);
// Returns the date in a name such as "metrics-20240131180000.json".
std::optional<Day> day_in_file_name(const std::filesystem::path& file);

// A platform's earlier runs, for a workflow that names no control file.
//
// TorchBench keeps them in S3. Inside a TorchBench checkout, they are read through TorchBench's own
// client, and so with the workflow's boto3 and credentials. Elsewhere they are looked for on disk.
class RunArchive {
 public:
  enum class Kind { Metrics, Regression };

  struct File {
    std::string name;  // Its path, or its key in S3.
    std::string content;
  };

  // `directories` are searched on disk, besides .userbenchmark/NAME.
  RunArchive(std::string userbenchmark, std::string platform,
             std::vector<std::filesystem::path> directories);

  // Returns the newest file that is dated from `first` to `last`. Throws if there is none.
  File latest(Kind kind, Day first, Day last) const;

 private:
  std::vector<std::string> list(Day first, Day last) const;

  std::string userbenchmark_;
  std::string platform_;
  std::vector<std::filesystem::path> directories_;
  bool in_s3_;
};

}  // namespace perfsheriff::cli::torchbench

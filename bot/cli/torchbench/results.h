#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff::torchbench {

enum class Version { V2, V3 };  // pytest-benchmark's JSON, and the userbenchmarks'.

struct Entry {
  std::string key;
  std::string text;
  std::optional<double> number;  // Unset for a word such as "failed", and for NaN.
};
using Entries = std::vector<Entry>;

struct MetricsFile {
  std::string path;
  Version version = Version::V3;
  std::string name;  // The userbenchmark's.
  std::string commit;
  std::string pytorch_version;
  Entries environment;
  Entries metrics;                       // V2: each test's mean.
  std::map<std::string, double> scored;  // What a score reads. V2: each test's median.
};

MetricsFile read_metrics_file(const std::string& path);
// `path` names it in errors.
MetricsFile read_metrics(std::string content, const std::string& path);

using Day = std::chrono::sys_days;

// As "2024-01-31". `flag` names it in the error.
Day parse_day(std::string_view text, std::string_view flag);
std::string text_of_day(Day day);
// Of a file named as "metrics-20240131180000.json".
std::optional<Day> day_of_file(const std::filesystem::path& file);

class Archive {
 public:
  enum class Kind { Metrics, Regression };

  struct File {
    std::string name;  // Its path, or its key in S3.
    std::string content;
  };

  // `folders` are searched on disk, besides .userbenchmark/NAME.
  Archive(std::string userbenchmark, std::string platform,
          std::vector<std::filesystem::path> folders);

  // The last file of the days from `first` to `last`. Throws if there is none.
  File latest(Kind kind, Day first, Day last) const;

 private:
  std::vector<std::string> list(Day first, Day last) const;

  std::string userbenchmark_;
  std::string platform_;
  std::vector<std::filesystem::path> folders_;
  bool in_s3_;
};

}  // namespace perfsheriff::torchbench

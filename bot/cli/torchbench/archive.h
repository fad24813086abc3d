// A platform's earlier runs, for a workflow that names no control file.
//
// TorchBench keeps them in S3. In its checkout, we reach them through its own client, so with the
// workflow's boto3 and credentials. Elsewhere, the files are sought on disk.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff::torchbench {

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

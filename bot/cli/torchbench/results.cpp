#include "bot/cli/torchbench/results.h"

#include <algorithm>
#include <cmath>

#include "bot/sources/catalog.h"
#include "core/base/archive.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/formats/json_view.h"
#include "core/process/linux.h"
#include "core/process/process.h"

namespace perfsheriff::cli::torchbench {
namespace {

RawValue read_raw_value(std::string key, const formats::JsonView& value) {
  std::optional<double> number = value.is_string() ? std::nullopt : value.number();
  if (number && !std::isfinite(*number)) number.reset();
  return {std::move(key), value ? value.text() : "None", number};
}

RawValues read_raw_values(const formats::JsonView& object) {
  RawValues entries;
  for (const formats::JsonView value : object.children())
    entries.push_back(read_raw_value(value.key(), value));
  return entries;
}

void read_v3(const formats::JsonView& root, MetricsFile& file) {
  file.name = root.at("name").text();
  file.environment = read_raw_values(root["environ"]);
  file.metrics = read_raw_values(root["metrics"]);
  for (const RawValue& metric : file.metrics) {
    if (metric.number) file.scored[metric.key] = *metric.number;
  }
}

void read_v2(const formats::JsonView& root, MetricsFile& file) {
  file.version = Version::V2;
  for (const formats::JsonView test : root["benchmarks"].children()) {
    const std::string name = test.at("name").text();
    file.metrics.push_back(read_raw_value(name, test.at("stats").at("mean")));
    if (const auto median = test["stats"]["median"].number()) file.scored[name] = *median;
  }
}

}  // namespace

MetricsFile read_metrics_file(const std::string& path) {
  return read_metrics(read_file(path), path);
}

MetricsFile read_metrics(std::string content, const std::string& path) {
  const std::string text = normalize_text(gunzip_if_compressed(std::move(content), path), path);
  const formats::Document document{text, path};
  const auto unknown = [&] {
    return document.error_at({}, "this is no result of TorchBench",
                             "Give a userbenchmark's metrics-*.json, or pytest-benchmark's JSON");
  };
  const std::size_t start = formats::find_json(text, 0);
  if (start == std::string::npos) throw unknown();
  const formats::JsonScan scan = formats::scan_json(document, start);
  if (!scan.valid) throw scan.error();

  const formats::JsonView root(scan.json);
  MetricsFile file{.path = path};
  if (root["metrics"].is_object()) {
    read_v3(root, file);
  } else if (root["machine_info"] && root["benchmarks"].is_array()) {
    read_v2(root, file);
  } else {
    throw unknown();
  }
  const formats::JsonView facts = root[file.version == Version::V3 ? "environ" : "machine_info"];
  file.commit = facts["pytorch_git_version"].text();
  file.pytorch_version = facts["pytorch_version"].text();
  return file;
}

namespace {

// A Python script around TorchBench's S3 client. `list DIRECTORY...` prints the keys in those
// directories, and `get KEY` prints a file. TorchBench's own output goes to standard error.
constexpr const char* kS3Client = R"(import json, sys
out, sys.stdout = sys.stdout, sys.stderr
from utils.s3_utils import S3Client, USERBENCHMARK_S3_BUCKET, USERBENCHMARK_S3_OBJECT
s3 = S3Client(USERBENCHMARK_S3_BUCKET, USERBENCHMARK_S3_OBJECT)
verb, *names = sys.argv[1:]
if verb == "list":
    for directory in names:
        if s3.exists(None, directory):
            print(*s3.list_directory(directory), sep="\n", file=out)
elif names[0].endswith(".json"):
    json.dump(s3.get_file_as_json(names[0]), out)
else:
    import yaml
    yaml.safe_dump(s3.get_file_as_yaml(names[0]), out, sort_keys=False)
)";

std::string run_s3_client(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"python3", "-c", kS3Client});
  const process::CommandResult output =
      process::capture({.arguments = std::move(arguments), .timeout = 10min});
  if (output.status == 0) return output.out;
  throw give_up("TorchBench's utils/s3_utils.py cannot read from S3: {}",
                output.timed_out ? "no answer" : sources::stderr_tail(output.err));
}

bool is_digits(std::string_view text, std::size_t count) {
  return text.size() == count && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// Parses a date such as "20240131".
std::optional<Day> parse_compact_day(const std::string& digits) {
  if (!is_digits(digits, 8)) return std::nullopt;
  const int number = std::stoi(digits);
  const auto date = std::chrono::year(number / 10'000) / (number / 100 % 100) / (number % 100);
  return date.ok() ? std::optional(Day(date)) : std::nullopt;
}

}  // namespace

Day parse_day(std::string_view text, std::string_view flag) {
  // TorchBench's workflows pass the value of TORCHBENCH_REGRESSION_DETECTED, which has quotes
  // around it.
  const std::string plain = replace_all(text, "'", "");
  const std::optional<Day> day = parse_compact_day(replace_all(plain, "-", ""));
  if (day && format_day(*day) == plain) return *day;
  throw bad_input("{}: '{}' is no date. Write it as 2024-01-31", flag, printable(text));
}

std::string format_day(Day day) {
  const std::chrono::year_month_day date(day);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::optional<Day> day_in_file_name(const fs::path& file) {
  const std::string stem = file.stem().string();
  const std::string time = stem.substr(stem.find('-') + 1);
  return is_digits(time, 14) ? parse_compact_day(time.substr(0, 8)) : std::nullopt;
}

RunArchive::RunArchive(std::string userbenchmark, std::string platform,
                       std::vector<fs::path> directories)
    : userbenchmark_(std::move(userbenchmark)),
      platform_(std::move(platform)),
      directories_(std::move(directories)),
      in_s3_(fs::exists("utils/s3_utils.py")) {
  directories_.push_back(fs::path(".userbenchmark") / fs::path(userbenchmark_).filename());
}

std::vector<std::string> RunArchive::list(Day first, Day last) const {
  std::vector<std::string> names;
  if (!in_s3_) {
    for (const fs::path& directory : directories_) {
      for (const std::string& name : process::list_entry_names(directory))
        names.push_back(directory / name);
    }
    return names;
  }
  std::vector<std::string> arguments{"list"};
  for (Day day = first; day <= last; day += std::chrono::days(1)) {
    arguments.push_back(fmt::format("{}/{}/{}", userbenchmark_, platform_, format_day(day)));
  }
  const std::string keys = run_s3_client(std::move(arguments));
  for (const std::string_view key : split(keys, '\n')) names.emplace_back(key);
  return names;
}

RunArchive::File RunArchive::latest(Kind kind, Day first, Day last) const {
  const std::string_view glob = kind == Kind::Metrics ? "metrics-*.json" : "regression-*.yaml";
  std::vector<std::string> names = list(first, last);
  const auto file_name = [](const std::string& name) { return fs::path(name).filename().string(); };
  std::ranges::sort(names, std::greater(), file_name);
  for (const std::string& name : names) {
    const std::optional<Day> day = day_in_file_name(name);
    if (!glob_match(glob, file_name(name)) || !day || *day < first || *day > last) continue;
    File file{name, in_s3_ ? run_s3_client({"get", name}) : read_file(name)};
    // A directory on disk may also hold the runs of other userbenchmarks.
    if (kind != Kind::Metrics || read_metrics(file.content, name).name == userbenchmark_) {
      return file;
    }
  }
  const std::vector<std::string> directories(directories_.begin(), directories_.end());
  throw give_up("there is no {} of {} from {} to {} in {}", glob, printable(userbenchmark_),
                format_day(first), format_day(last),
                in_s3_ ? "S3 for the platform " + printable(platform_)
                       : join(directories, " or ") +
                             ". Name the file, or run this in TorchBench's checkout to read S3");
}

}  // namespace perfsheriff::cli::torchbench

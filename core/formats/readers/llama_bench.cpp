// Reads llama-bench's -o json and -o jsonl. A row is named as in llama-bench's own table: by the
// model, the test, and the settings that distinguish it from other rows.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

// The build and the machine. These become part of a name only if they differ within one output.
constexpr auto kContextKeys =
    names("build_commit", "build_number", "cpu_info", "gpu_info", "backends", "model_filename");

bool is_setting(std::string_view key) {
  constexpr auto kOutcomes = names("avg_", "stddev_", "samples_", "test_time", "model_size");
  return std::ranges::none_of(kOutcomes, [&](auto prefix) { return key.starts_with(prefix); });
}

// Returns a name such as "llama 7B Q4_0 pp512+tg128 @ d1024".
std::string format_test_name(const JsonView& row) {
  const auto part = [&](std::string_view label, std::string_view key) {
    return row[key].number() > 0 ? fmt::format("{}{}", label, row[key].text()) : "";
  };
  const std::string prompt = part("pp", "n_prompt");
  const std::string test = prompt + part(prompt.empty() ? "tg" : "+tg", "n_gen");
  const JsonView model = row["model_type"] ? row["model_type"] : row["model_filename"];
  return std::string(trim(model.text() + " " + test + part(" @ d", "n_depth")));
}

void read_llama_row(const JsonView& row, Collector& collector) {
  BenchmarkName name{format_test_name(row)};
  for (const JsonView member : row.children()) {
    const std::string key = member.key();
    if (!is_setting(key)) continue;
    const bool is_context = std::ranges::count(kContextKeys, key) > 0;
    if (is_context) collector.add_fact(key, member.text());
    name.add_parameter(key, member.text(),
                       is_context ? Qualifier::Use::TieBreak : Qualifier::Use::WhereNeeded);
  }
  collector.set_commit(row["build_commit"].text());
  Collector::Entry entry = collector.entry(name, guess_metric("tokens/s", ""));
  if (std::vector<double> samples = row["samples_ts"].as_doubles(); !samples.empty()) {
    entry.add(std::move(samples));
  } else {
    entry.add(row.at("avg_ts").as_double());
  }
}

bool is_llama_bench(const JsonView& root) {
  const JsonView row = root.is_array() ? root.first() : root;
  return row["avg_ts"] || row["samples_ts"];
}

void read_llama_bench(const JsonView& root, Collector& collector) {
  if (!root.is_array()) return read_llama_row(root, collector);
  for (const JsonView row : root.children()) read_llama_row(row, collector);
}

}  // namespace

const JsonReader kLlamaBenchReader{"llama-bench", is_llama_bench, read_llama_bench, true};

}  // namespace perfsheriff

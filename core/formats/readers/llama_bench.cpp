// llama-bench's -o json and -o jsonl. A row is named as in its own table: by the model, the test,
// and those settings that tell it from other rows.
#include <algorithm>
#include <deque>

#include "core/base/text.h"
#include "core/formats/json_scan.h"
#include "core/formats/namesakes.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kLlamaFormat = "llama-bench";

bool is_setting(std::string_view key) {
  constexpr auto kOutcomes = names("avg_", "stddev_", "samples_", "test_time", "model_size");
  return std::ranges::none_of(kOutcomes, [&](auto prefix) { return key.starts_with(prefix); });
}

// "llama 7B Q4_0 pp512+tg128 @ d1024"
std::string test_of(const JsonView& row) {
  const auto part = [&](std::string_view label, std::string_view key) {
    return row[key].number() > 0 ? fmt::format("{}{}", label, row[key].text()) : "";
  };
  const std::string prompt = part("pp", "n_prompt");
  const std::string test = prompt + part(prompt.empty() ? "tg" : "+tg", "n_gen");
  const JsonView model = row["model_type"] ? row["model_type"] : row["model_filename"];
  return std::string(trim(model.text() + " " + test + part(" @ d", "n_depth")));
}

void read_rows(const std::vector<JsonView>& rows, Collector& found) {
  Namesakes varied;
  for (const JsonView& row : rows) {
    const std::string test = test_of(row);
    for (const JsonView member : row.children()) {
      if (is_setting(member.key())) varied.note(test + member.key(), member.text());
    }
  }
  const Metric speed = guess_metric("tokens/s", "");
  for (const JsonView& row : rows) {
    const std::string test = test_of(row);
    std::string name = test;
    for (const JsonView member : row.children()) {
      if (varied.is_shared(test + member.key())) name += " " + member.key() + "=" + member.text();
    }
    std::vector<double> samples = row["samples_ts"].figures();
    Collector::Entry entry = found.entry(name, speed);
    if (samples.empty()) {
      entry.add(row.at("avg_ts").figure());
    } else {
      entry.add(std::move(samples));
    }
  }
  if (rows.empty()) return;
  found.note_commit(rows.front()["build_commit"].text());
  for (const std::string_view key : names("build_number", "cpu_info", "gpu_info", "backends")) {
    found.note(key, rows.front()[key].text());
  }
}

bool is_row(const JsonView& row) { return row["avg_ts"] || row["samples_ts"]; }

bool is_llama_bench(const JsonView& root) { return root.is_array() && is_row(root.first()); }

void read_llama_bench(const JsonView& root, Collector& found) {
  std::vector<JsonView> rows;
  for (const JsonView row : root.children()) rows.push_back(row);
  read_rows(rows, found);
}

// Its lines are documents, but a row's name depends on the others.
void read_lines(const Document& document, Collector& found) {
  std::deque<JsonScan> scans;
  std::vector<JsonView> rows;
  for (const std::string_view line : document.lines()) {
    if (!line.starts_with("{\"build_commit\"") || !trim(line).ends_with('}')) continue;
    const Document up_to_here{{document.text.begin(), line.end()}, document.origin};
    const auto start = static_cast<std::size_t>(line.data() - document.text.data());
    const JsonScan& scan = scans.emplace_back(scan_json(up_to_here, start));
    if (!scan.valid) throw scan.error();
    if (is_row(JsonView(scan.json))) rows.emplace_back(scan.json);
  }
  read_rows(rows, found);
}

}  // namespace

const JsonReader kLlamaBenchReader{kLlamaFormat, is_llama_bench, read_llama_bench};
const TextReader kLlamaBenchLinesReader{kLlamaFormat, read_lines};

}  // namespace perfsheriff

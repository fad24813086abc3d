// Reads the benchmarks of inference engines for language models: llama.cpp and vLLM.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff::formats {
namespace {

// llama-bench's -o json and -o jsonl. A row is named as in llama-bench's own table: by the model,
// the test, and the settings that distinguish it from other rows.

// The build and the machine. These become part of a name only if they differ within one output.
constexpr auto kLlamaContextKeys =
    names("build_commit", "build_number", "cpu_info", "gpu_info", "backends", "model_filename");

bool is_llama_setting(std::string_view key) {
  constexpr auto kOutcomes = names("avg_", "stddev_", "samples_", "test_time", "model_size");
  return std::ranges::none_of(kOutcomes, [&](auto prefix) { return key.starts_with(prefix); });
}

// Returns a name such as "llama 7B Q4_0 pp512+tg128 @ d1024".
std::string llama_test_name(const JsonView& row) {
  const auto part = [&](std::string_view label, std::string_view key) {
    return row[key].number() > 0 ? fmt::format("{}{}", label, row[key].text()) : "";
  };
  const std::string prompt = part("pp", "n_prompt");
  const std::string test = prompt + part(prompt.empty() ? "tg" : "+tg", "n_gen");
  const JsonView model = row["model_type"] ? row["model_type"] : row["model_filename"];
  return std::string(trim(model.text() + " " + test + part(" @ d", "n_depth")));
}

void read_llama_row(const JsonView& row, Collector& collector) {
  BenchmarkName name{llama_test_name(row)};
  for (const JsonView member : row.children()) {
    const std::string key = member.key();
    if (!is_llama_setting(key)) continue;
    const bool is_context = std::ranges::count(kLlamaContextKeys, key) > 0;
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

// The JSON of `vllm bench serve --save-result`: the settings of one load test, its throughputs, and
// statistics of its latencies. With --append-result, each line holds one such object.

// The numeric settings. Members with string values are settings too, which come from --metadata.
constexpr auto kVllmLoadSettings = names("num_prompts", "request_rate", "burstiness",
                                         "max_concurrency", "ramp_up_start_rps", "ramp_up_end_rps");

// Accepts keys such as "output_throughput" and "p99_ttft_ms", but not "std_ttft_ms".
std::optional<Metric> vllm_metric(const std::string& key) {
  if (key.ends_with("_throughput") || key == "request_goodput") return guess_metric("1/s", key);
  if (!key.ends_with("_ms") || !is_statistic(key.substr(0, key.find_first_of("_.")))) return {};
  return guess_metric("ms", key.substr(0, key.rfind('_')));
}

BenchmarkName name_of_load_test(const JsonView& root) {
  BenchmarkName name{root["model_id"] ? root["model_id"].text() : "vllm"};
  Facts settings;
  for (const JsonView member : root.children()) {
    const std::string key = member.key();
    const bool is_text = member.is_string() && classify_heading(key) != ColumnRole::Annotation &&
                         key != "model_id" && key != "tokenizer_id" && key != "endpoint_type";
    if (is_text || std::ranges::count(kVllmLoadSettings, key) > 0) settings[key] = member.text();
  }
  for (const auto& [key, value] : settings) name.add_parameter(key, value);
  // The lengths of the prompts are not recorded, but their sum is.
  return name.add_parameter("total_input_tokens", root["total_input_tokens"].text(),
                            Qualifier::Use::TieBreak);
}

bool is_vllm(const JsonView& root) {
  return root["request_throughput"] && (root["completed"] || root["model_id"]);
}

void read_vllm(const JsonView& root, Collector& collector) {
  const BenchmarkName name = name_of_load_test(root);
  const std::optional<double> completed = root["completed"].number();
  for (const JsonView member : root.children()) {
    const std::optional<Metric> metric = vllm_metric(member.key());
    if (!metric || !member) continue;
    // If no request completed, vLLM reports latencies of zero.
    if (completed == 0.0) {
      collector.entry(name, *metric).add_missing(Status::Failed, "no request was completed");
    } else {
      collector.entry(name, *metric).add(member.as_double());
    }
  }
  // Track failures too, because a server that drops requests answers the others faster.
  std::optional<double> failed = root["failed"].number();
  const std::optional<double> sent = root["num_prompts"].number();
  if (!failed && sent && completed) failed = std::max(0.0, *sent - *completed);
  if (failed) collector.entry(name, {"failed_requests"}).add(*failed);
}

}  // namespace

const JsonReader kLlamaBenchReader{"llama-bench", is_llama_bench, read_llama_bench, true};

const JsonReader kVllmReader{"vllm", is_vllm, read_vllm, true};

}  // namespace perfsheriff::formats

// Reads the JSON of `vllm bench serve --save-result`: the settings of one load test, its
// throughputs, and statistics of its latencies. With --append-result, each line holds one such
// object.
#include <algorithm>

#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff {
namespace {

// The numeric settings. Members with string values are settings too, which come from --metadata.
constexpr auto kLoadSettings = names("num_prompts", "request_rate", "burstiness", "max_concurrency",
                                     "ramp_up_start_rps", "ramp_up_end_rps");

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
    if (is_text || std::ranges::count(kLoadSettings, key) > 0) settings[key] = member.text();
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

const JsonReader kVllmReader{"vllm", is_vllm, read_vllm, true};

}  // namespace perfsheriff

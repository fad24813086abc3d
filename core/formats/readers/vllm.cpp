// What `vllm bench serve --save-result` writes: the settings of one load test, its throughputs, and
// statistics of its latencies. With --append-result there is one such object on each line.
#include <algorithm>

#include "core/formats/headings.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

// Any other text is a setting too: it comes from --metadata.
constexpr auto kLoadSettings = names("num_prompts", "request_rate", "burstiness", "max_concurrency",
                                     "ramp_up_start_rps", "ramp_up_end_rps");

// "output_throughput" and "p99_ttft_ms", but not "std_ttft_ms".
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
    const bool is_text = member.is_string() && classify_heading(key) != Heading::Remark &&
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

void read_vllm(const JsonView& root, Collector& found) {
  const BenchmarkName name = name_of_load_test(root);
  const std::optional<double> completed = root["completed"].number();
  for (const JsonView member : root.children()) {
    const std::optional<Metric> metric = vllm_metric(member.key());
    if (!metric || !member) continue;
    // It then reports latencies of zero.
    if (completed == 0.0) {
      found.entry(name, *metric).miss(Status::Failed, "no request was completed");
    } else {
      found.entry(name, *metric).add(member.figure());
    }
  }
  // A server that drops requests answers the others sooner.
  std::optional<double> failed = root["failed"].number();
  const std::optional<double> sent = root["num_prompts"].number();
  if (!failed && sent && completed) failed = std::max(0.0, *sent - *completed);
  if (failed) found.entry(name, {"failed_requests"}).add(*failed);
}

}  // namespace

const JsonReader kVllmReader{"vllm", is_vllm, read_vllm, true};

}  // namespace perfsheriff

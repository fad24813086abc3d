#include "core/formats/collector.h"

#include <algorithm>
#include <cmath>

#include "core/base/digits.h"
#include "core/base/median.h"
#include "core/base/text.h"
#include "core/formats/numbers.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kLongestNote = 500;
constexpr std::size_t kLongList = 1 << 14;
constexpr std::size_t kShortRow = 48;  // Bytes of text.

std::size_t hash_of(std::string_view name, std::string_view metric) {
  const std::hash<std::string_view> hash;
  return hash(name) * 31 + hash(metric);
}

Status status_of_word(std::string_view word) {
  const std::string lower = to_lower(word);
  const auto holds = [&](std::string_view part) { return lower.find(part) != kNone; };
  if (lower == "pass" || lower == "passed" || lower == "ok") return Status::Ok;
  if (holds("timeout") || holds("timed out")) return Status::Timeout;
  const bool skipped = lower.starts_with("skip") || lower == "pass_due_to_skip" ||
                       lower == "not_implemented" || lower == "not supported" || lower == "ignored";
  return skipped ? Status::Skipped : Status::Failed;
}

}  // namespace

bool Collector::Entry::admits(double value) {
  if (!std::isfinite(value)) {
    miss(Status::Failed, "the value is not a finite number");
    return false;
  }
  // Scripts write -1 for "did not run".
  if (value < 0 && unit_.base == kSeconds && measurement().metric == "time") {
    miss(Status::Failed, "the time is negative");
    return false;
  }
  return true;
}

Collector::Entry& Collector::Entry::add(double figure) {
  const double value = unit_.to_base(figure);
  if (!admits(value)) return *this;
  // Most series have one figure, which then needs no list.
  Measurement& one = measurement();
  if (!one.value && one.samples.empty()) {
    one.value = value;
    return *this;
  }
  if (one.samples.empty()) one.samples.push_back(*one.value);
  one.samples.push_back(value);
  one.value.reset();
  return *this;
}

Collector::Entry& Collector::Entry::add(std::vector<double> figures) {
  Measurement& one = measurement();
  if (one.value || !one.samples.empty()) {
    for (const double figure : figures) add(figure);
    return *this;
  }
  for (double& figure : figures) figure = unit_.to_base(figure);
  std::erase_if(figures, [&](double value) { return !admits(value); });
  one.samples = std::move(figures);
  return *this;
}

Collector::Entry& Collector::Entry::summarize(double figure) {
  const double value = unit_.to_base(figure);
  if (admits(value)) measurement().value = value;
  return *this;
}

Collector::Entry& Collector::Entry::miss(Status status, std::string_view reason) {
  Measurement& one = measurement();
  if (one.status == Status::Ok || one.status == Status::Skipped) {
    one.status = status;
    one.reason = head_of(trim(reason), kLongestNote);
  }
  ++owner_.misses_[index_];
  return *this;
}

Collector::Entry& Collector::Entry::add_word(std::string_view word) {
  const Status status = status_of_word(word);
  if (status != Status::Ok) return miss(status, word);
  measurement().unit = kPassed;
  measurement().better = Better::Higher;
  return summarize(1 / unit_.scale);
}

Collector::Entry& Collector::Entry::select_by(std::string_view selector) {
  Measurement& one = measurement();
  if (selector != one.name || owner_.qualified_.contains(one.name)) one.selector = selector;
  return *this;
}

Collector::Entry& Collector::Entry::identify(std::string_view identity) {
  Measurement& one = measurement();
  if (!one.identity.empty() && one.identity != identity) {
    throw owner_.document_.error_at(owner_.start_, quote(one.name) + " has two identities",
                                    "Give each benchmark a name of its own");
  }
  one.identity = identity;
  return *this;
}

void Collector::begin(std::string_view format, std::string_view start) {
  format_ = format;
  start_ = start;
  first_of_document_ = size();
}

void Collector::note_format() {
  if (results_.format.empty()) results_.format = format_;
}

std::size_t Collector::find(std::string_view name, std::string_view metric) const {
  for (auto [at, end] = by_hash_.equal_range(hash_of(name, metric)); at != end; ++at) {
    const Measurement& known = results_.measurements[at->second];
    if (known.name == name && known.metric == metric) return at->second;
  }
  return kNone;
}

bool Collector::has(std::string_view name, const Metric& metric) const {
  return find(name, metric.name) != kNone;
}

Collector::Entry Collector::entry(std::string_view name, const Metric& metric) {
  note_format();
  std::size_t index = find(name, metric.name);
  if (index == kNone) {
    if (name.empty()) throw document_.error_at(start_, "a benchmark here has no name");
    index = size();
    // Growing would hold a long list twice for a moment; untouched room costs no memory.
    if (index == kLongList) results_.measurements.reserve(document_.text.size() / kShortRow);
    by_hash_.emplace(hash_of(name, metric.name), index);
    results_.measurements.push_back({.name = std::string(name),
                                     .metric = metric.name,
                                     .unit = metric.unit.base,
                                     .better = metric.better});
  } else if (index < first_of_document_) {
    throw document_.error_at(start_, quote(name) + " is in this document and in an earlier one",
                             "Give each benchmark a name of its own, or each document a file");
  } else if (const std::string& unit = results_.measurements[index].unit;
             unit != metric.unit.base && unit != kPassed) {
    throw document_.error_at(start_,
                             fmt::format("{} is measured both in {} and in {}", quote(name),
                                         quote(unit), quote(metric.unit.base)),
                             "Give each quantity a metric of its own");
  }
  return {*this, index, metric.unit};
}

Collector::Entry Collector::entry(const BenchmarkName& name, const Metric& metric) {
  if (name.bare.empty() || name.qualifiers.empty()) return entry(name.bare, metric);
  return entry(qualified_.try_emplace(name.in_full(), name).first->first, metric);
}

void Collector::note_commit(std::string_view commit) {
  if (looks_like_sha(commit)) results_.commit = commit;
}

void Collector::note(std::string_view name, std::string_view value) {
  if (!value.empty()) results_.environment[std::string(name)] = head_of(value, kLongestNote);
}

void Collector::note_all(const JsonView& object) {
  if (!object.is_object()) return;
  for (const JsonView member : object.children()) {
    if (!member.is_object() && !member.is_array()) note(member.key(), member.text());
  }
}

Results Collector::finish() && {
  for (const auto& [index, count] : misses_) {
    Measurement& one = results_.measurements[index];
    if (one.unit == kPassed && one.status != Status::Skipped) one.value.reset();
    if (!one.value && one.samples.empty()) continue;
    const std::size_t total = count + std::max<std::size_t>(one.samples.size(), 1);
    one.reason = fmt::format("{} of {} samples dropped ({}): {}", count, total, name_of(one.status),
                             one.reason);
    one.status = Status::Ok;
  }
  for (Measurement& one : results_.measurements) {
    if (!one.value && !one.samples.empty()) one.value = median_of(one.samples);
    if (!one.value && one.status == Status::Ok) {
      one.status = Status::Failed;
      one.reason = "there is no value";
    }
  }
  shorten_names(results_.measurements, qualified_);
  return std::move(results_);
}

}  // namespace perfsheriff

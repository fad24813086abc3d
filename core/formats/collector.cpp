#include "core/formats/collector.h"

#include <algorithm>
#include <cmath>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/document.h"

namespace perfsheriff::formats {
namespace {

constexpr std::size_t kMaxFactLength = 500;
constexpr std::size_t kReserveThreshold = 1 << 14;
constexpr std::size_t kMinRowBytes = 48;  // A typical lower bound for one row's text.

std::size_t hash_series(std::string_view name, std::string_view metric) {
  const std::hash<std::string_view> hash;
  return hash(name) * 31 + hash(metric);
}

Status parse_status_word(std::string_view word) {
  const std::string lower = to_lower(word);
  const auto contains = [&](std::string_view part) { return lower.find(part) != kNpos; };
  if (lower == "pass" || lower == "passed" || lower == "ok") return Status::Ok;
  if (contains("timeout") || contains("timed out")) return Status::Timeout;
  const bool skipped = lower.starts_with("skip") || lower == "pass_due_to_skip" ||
                       lower == "not_implemented" || lower == "not supported" || lower == "ignored";
  return skipped ? Status::Skipped : Status::Failed;
}

}  // namespace

bool Collector::Entry::validate(double value) {
  if (!std::isfinite(value)) {
    add_missing(Status::Failed, "the value is not a finite number");
    return false;
  }
  // Scripts write -1 for "did not run".
  if (value < 0 && unit_.base == kSeconds && current().metric == "time") {
    add_missing(Status::Failed, "the time is negative");
    return false;
  }
  return true;
}

Collector::Entry& Collector::Entry::add(double figure) {
  const double value = unit_.to_base(figure);
  if (!validate(value)) return *this;
  // Most series have a single value, so avoid allocating a list of samples for it.
  Measurement& measurement = current();
  if (!measurement.value && measurement.samples.empty()) {
    measurement.value = value;
    return *this;
  }
  if (measurement.samples.empty()) measurement.samples.push_back(*measurement.value);
  measurement.samples.push_back(value);
  measurement.value.reset();
  return *this;
}

Collector::Entry& Collector::Entry::add(std::vector<double> figures) {
  Measurement& measurement = current();
  if (measurement.value || !measurement.samples.empty()) {
    for (const double figure : figures) add(figure);
    return *this;
  }
  for (double& figure : figures) figure = unit_.to_base(figure);
  std::erase_if(figures, [&](double value) { return !validate(value); });
  measurement.samples = std::move(figures);
  return *this;
}

Collector::Entry& Collector::Entry::set_summary(double figure) {
  const double value = unit_.to_base(figure);
  if (validate(value)) current().value = value;
  return *this;
}

Collector::Entry& Collector::Entry::add_missing(Status status, std::string_view reason) {
  Measurement& measurement = current();
  if (measurement.status == Status::Ok || measurement.status == Status::Skipped) {
    measurement.status = status;
    measurement.reason = first_bytes(trim(reason), kMaxFactLength);
  }
  ++owner_.missing_counts_[index_];
  return *this;
}

Collector::Entry& Collector::Entry::add_word(std::string_view word) {
  const Status status = parse_status_word(word);
  if (status != Status::Ok) return add_missing(status, word);
  current().unit = kPassed;
  current().better = Better::Higher;
  return set_summary(1 / unit_.scale);
}

Collector::Entry& Collector::Entry::set_selector(std::string_view selector) {
  Measurement& measurement = current();
  if (selector != measurement.name || owner_.qualified_.contains(measurement.name))
    measurement.selector = selector;
  return *this;
}

Collector::Entry& Collector::Entry::set_identity(std::string_view identity) {
  Measurement& measurement = current();
  if (!measurement.identity.empty() && measurement.identity != identity) {
    throw owner_.document_.error_at(owner_.start_, quote(measurement.name) + " has two identities",
                                    "Give each benchmark a name of its own");
  }
  measurement.identity = identity;
  return *this;
}

void Collector::begin_document(std::string_view format, std::string_view start) {
  format_ = format;
  start_ = start;
  first_of_document_ = size();
}

void Collector::record_format() {
  if (results_.format.empty()) results_.format = format_;
}

std::size_t Collector::find(std::string_view name, std::string_view metric) const {
  for (auto [at, end] = by_hash_.equal_range(hash_series(name, metric)); at != end; ++at) {
    const Measurement& known = results_.measurements[at->second];
    if (known.name == name && known.metric == metric) return at->second;
  }
  return kNpos;
}

bool Collector::has(std::string_view name, const Metric& metric) const {
  return find(name, metric.name) != kNpos;
}

Collector::Entry Collector::entry(std::string_view name, const Metric& metric) {
  record_format();
  std::size_t index = find(name, metric.name);
  if (index == kNpos) {
    if (name.empty()) throw document_.error_at(start_, "a benchmark here has no name");
    index = size();
    // Reserve once, since regrowing a long vector briefly doubles its memory. Unused capacity is
    // never touched, and so costs none.
    if (index == kReserveThreshold)
      results_.measurements.reserve(document_.text.size() / kMinRowBytes);
    by_hash_.emplace(hash_series(name, metric.name), index);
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

void Collector::set_commit(std::string_view commit) {
  if (looks_like_sha(commit)) results_.commit = commit;
}

void Collector::add_fact(std::string_view name, std::string_view value) {
  if (!value.empty()) results_.environment[std::string(name)] = first_bytes(value, kMaxFactLength);
}

void Collector::add_facts(const JsonView& object) {
  if (!object.is_object()) return;
  for (const JsonView member : object.children()) {
    if (!member.is_object() && !member.is_array()) add_fact(member.key(), member.text());
  }
}

Results Collector::finish() && {
  for (const auto& [index, count] : missing_counts_) {
    Measurement& measurement = results_.measurements[index];
    if (measurement.unit == kPassed && measurement.status != Status::Skipped)
      measurement.value.reset();
    if (!measurement.value && measurement.samples.empty()) continue;
    const std::size_t total = count + std::max<std::size_t>(measurement.samples.size(), 1);
    measurement.reason = fmt::format("{} of {} samples dropped ({}): {}", count, total,
                                     name_of(measurement.status), measurement.reason);
    measurement.status = Status::Ok;
  }
  for (Measurement& measurement : results_.measurements) {
    if (!measurement.value && !measurement.samples.empty())
      measurement.value = median_of(measurement.samples);
    if (!measurement.value && measurement.status == Status::Ok) {
      measurement.status = Status::Failed;
      measurement.reason = "there is no value";
    }
  }
  shorten_names(results_.measurements, qualified_);
  return std::move(results_);
}

}  // namespace perfsheriff::formats

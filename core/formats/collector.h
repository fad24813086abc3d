// A Collector receives what the readers (core/formats/reader.h) find, and applies the rules that
// all formats share. Rows with the same name and metric become samples of one series, values are
// converted to base units, and a failure or a NaN never becomes a number. A reader writes:
//
//   collector.entry("sort/small", time_metric("ms")).add(1.25);
//   collector.entry("sort/large", time_metric("ms")).add_missing(Status::Failed, "it crashed");
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/error.h"
#include "core/formats/benchmark_name.h"
#include "core/formats/json_view.h"
#include "core/formats/metric.h"
#include "core/model/measurement.h"

namespace perfsheriff::formats {

class Collector {
 public:
  // A handle for adding to one series. It is valid as long as the collector.
  class Entry {
   public:
    // Adds samples, in the unit of the Metric that was passed to `entry`.
    Entry& add(double figure);
    Entry& add(std::vector<double> figures);
    // Sets the series' value to the harness's own summary, instead of the median of the samples.
    Entry& set_summary(double figure);
    // Records a repetition without a value. The series gets this status only if no repetition has
    // a value.
    Entry& add_missing(Status status, std::string_view reason);
    // Records a word that stands in place of a number: "pass", "skipped", or an error message.
    Entry& add_word(std::string_view word);
    // See Measurement::selector.
    Entry& set_selector(std::string_view selector);
    // For a format that states identities. Throws bad input if the series already has a different
    // one.
    Entry& set_identity(std::string_view identity);

   private:
    friend class Collector;
    Entry(Collector& owner, std::size_t index, Unit unit)
        : owner_(owner), index_(index), unit_(std::move(unit)) {}
    bool validate(double value);
    Measurement& current() { return owner_.results_.measurements[index_]; }

    Collector& owner_;
    std::size_t index_;
    Unit unit_;
  };

  explicit Collector(const Document& document, bool format_is_given = false)
      : document_(document), format_is_given_(format_is_given) {}

  // Whether the user named the format. A reader may then accept text that it would not auto-detect.
  bool format_is_given() const { return format_is_given_; }

  // Starts a new result document. `start` points to it in the text, for error messages.
  void begin_document(std::string_view format, std::string_view start);
  // Starts another record of the same document, as in JSON Lines.
  void continue_document(std::string_view start) { start_ = start; }
  // Makes the current document's format that of the results, unless they have one. `entry` does
  // this too.
  void record_format();
  // Finds or creates a series. Throws bad input if an earlier document has the same series, or if
  // the series already has a different unit.
  Entry entry(std::string_view name, const Metric& metric);
  Entry entry(const BenchmarkName& name, const Metric& metric);
  bool has(std::string_view name, const Metric& metric) const;
  std::size_t size() const { return results_.measurements.size(); }

  // Sets Results::commit. Ignores a value that is not a SHA, such as "unknown".
  void set_commit(std::string_view commit);
  // Adds to Results::environment. Ignores an empty value.
  void add_fact(std::string_view name, std::string_view value);
  // Adds each scalar member of `object` as a fact.
  void add_facts(const JsonView& object);

  Results finish() &&;

 private:
  std::size_t find(std::string_view name, std::string_view metric) const;

  Document document_;
  bool format_is_given_;
  Results results_;  // Until `finish`, names include all their qualifiers.
  std::unordered_map<std::string, BenchmarkName> qualified_;   // Keyed by those full names.
  std::unordered_multimap<std::size_t, std::size_t> by_hash_;  // Hashes avoid copying the names.
  std::map<std::size_t, std::size_t> missing_counts_;
  std::string_view format_;
  std::string_view start_;
  std::size_t first_of_document_ = 0;
};

}  // namespace perfsheriff::formats

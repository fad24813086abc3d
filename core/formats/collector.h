// Gathers what readers find, under the rules that all formats share: rows of one identity are
// samples of one series, values are in base units, and a failure or a NaN never becomes a number.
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

namespace perfsheriff {

class Collector {
 public:
  // Adds to one series. It stays valid while the collector lives.
  class Entry {
   public:
    // Figures are in the unit of the metric that named this entry.
    Entry& add(double figure);
    Entry& add(std::vector<double> figures);
    // The harness's own summary, in place of the median of the samples.
    Entry& summarize(double figure);
    // A repetition that gave no figure. The series has this status unless another one did.
    Entry& miss(Status status, std::string_view reason);
    // A word in the place of a figure: a verdict, "skipped", or an error's text.
    Entry& add_word(std::string_view word);
    Entry& select_by(std::string_view selector);
    // For a file that states identities. Throws bad input if the series has another one already.
    Entry& identify(std::string_view identity);

   private:
    friend class Collector;
    Entry(Collector& owner, std::size_t index, Unit unit)
        : owner_(owner), index_(index), unit_(std::move(unit)) {}
    bool admits(double value);
    Measurement& measurement() { return owner_.results_.measurements[index_]; }

    Collector& owner_;
    std::size_t index_;
    Unit unit_;
  };

  explicit Collector(const Document& document, bool format_is_given = false)
      : document_(document), format_is_given_(format_is_given) {}

  // Whether the user named the format, so that a reader need not be sure that a text is its own.
  bool format_is_given() const { return format_is_given_; }

  // What follows comes from another document, which starts at `start`.
  void begin(std::string_view format, std::string_view start);
  // What follows is one more record of the same document, as in JSON Lines.
  void resume(std::string_view start) { start_ = start; }
  // Makes that the format of the results, if they have none yet. So does its first entry.
  void note_format();
  // Throws bad input if an earlier document has this series, or it has another unit.
  Entry entry(std::string_view name, const Metric& metric);
  Entry entry(const BenchmarkName& name, const Metric& metric);
  bool has(std::string_view name, const Metric& metric) const;
  std::size_t size() const { return results_.measurements.size(); }

  // A value that is no commit's hash, such as "unknown", is passed over.
  void note_commit(std::string_view commit);
  void note(std::string_view name, std::string_view value);
  // The members of `object` that are neither arrays nor objects.
  void note_all(const JsonView& object);

  Results finish() &&;

 private:
  std::size_t find(std::string_view name, std::string_view metric) const;

  Document document_;
  bool format_is_given_;
  Results results_;  // Until `finish`, a name holds all its qualifiers.
  std::unordered_map<std::string, BenchmarkName> qualified_;   // By those names.
  std::unordered_multimap<std::size_t, std::size_t> by_hash_;  // Holds no second copy of names.
  std::map<std::size_t, std::size_t> misses_;
  std::string_view format_;
  std::string_view start_;
  std::size_t first_of_document_ = 0;
};

}  // namespace perfsheriff

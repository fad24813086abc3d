// A case's signals in the order and the words in which a reader meets them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/analysis/trade_off.h"
#include "bot/config/config.h"
#include "bot/domain/case.h"

namespace perfsheriff {

struct Finding {
  const Signal* signal = nullptr;
  Comparison figures;  // From interleaved runs if there are any, else from the history.
  bool own = false;    // Whether it is what the case is about: not noise, nor another's culprit.
  bool discounted = false;  // Whether it is a control, or its control moved too. explain() says.

  const SeriesKey& key() const { return signal->series.key; }
};

// The case's own first, and among those the worst first: failures, then speed, then the rest.
// They point into the case.
std::vector<Finding> findings_of(const Case& c);

// The functions below give Markdown.

// "`unet`", or with any metric but time "`unet` `memory`".
std::string subject_of(const SeriesKey& key);
// "`unet` mode=eval, time", with the suite and the testbed where there are several.
std::string benchmark_of(const SeriesKey& key, const Config& config);
// "45.1 ms", or nothing.
std::string value_in_words(std::optional<double> value, const Series& series);
// "13.2% slower", "24.0% more", "fails", "unchanged".
std::string change_in_words(const Comparison& figures);
// The same for a table in which most rows are no news: in bold if it is, or else "unclear", or
// "not measured" with the reason.
std::string verdict_in_words(const Comparison& row, const Controls& controls);
// "`unet` is 13.2% slower", "`unet` has 24.0% more `memory`", "`unet` times out".
std::string headline_of(const Comparison& figures);

}  // namespace perfsheriff

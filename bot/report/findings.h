// A case's signals in the order and the words in which a reader meets them.
#pragma once

#include <string>
#include <vector>

#include "bot/domain/case.h"

namespace perfsheriff {

struct Finding {
  const Signal* signal = nullptr;
  Comparison figures;  // From interleaved runs if there are any, else from the history.
  bool own = false;    // Whether it is what the case is about: not noise, nor another's culprit.

  const SeriesKey& key() const { return signal->series.key; }
};

// The case's own first, and among those the worst first: failures, then speed, then the rest.
// They point into the case.
std::vector<Finding> findings_of(const Case& c);

bool is_speed(const Series& series);

// The functions below give Markdown.

// "13.2% slower", "24.0% more", "fails", "unchanged".
std::string change_in_words(const Comparison& figures);
// "`unet` is 13.2% slower", "`unet` has 24.0% more `memory`", "`unet` times out".
std::string headline_of(const Comparison& figures);

}  // namespace perfsheriff

#pragma once

#include <string>
#include <vector>

#include "bot/domain/series.h"
#include "bot/web/http.h"

namespace perfsheriff::web {

// Which series a request is about: `q`, `suite`, `testbed`, `metric` and any number of `cell`.
struct SeriesFilter {
  explicit SeriesFilter(const HttpRequest& request);

  bool matches(const SeriesKey& key) const;

  // In lower case. Each must be in the name, unless it has a wildcard: then it is a glob.
  std::vector<std::string> words;
  std::string suite;
  std::string testbed;
  std::string metric;
  Cell cell;
};

}  // namespace perfsheriff::web

#include "bot/web/digests/filter.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::web {

SeriesFilter::SeriesFilter(const HttpRequest& request)
    : suite(request.parameter("suite")),
      testbed(request.parameter("testbed")),
      metric(request.parameter("metric")) {
  constexpr std::size_t kLongestSearch = 500;
  const std::string search = to_lower(request.parameter("q"));
  if (search.size() > kLongestSearch) {
    throw bad_input("q: a search may have at most {} bytes", kLongestSearch);
  }
  for (const std::string_view word : split(search, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  for (const std::string& pair : request.parameters("cell")) {
    const std::size_t mark = pair.find('=');
    if (mark == std::string::npos) {
      throw bad_input("cell={}: write it as AXIS=VALUE, such as mode=eval", printable(pair));
    }
    cell[pair.substr(0, mark)] = pair.substr(mark + 1);
  }
}

bool SeriesFilter::matches(const SeriesKey& key) const {
  if ((!suite.empty() && suite != key.suite) || (!testbed.empty() && testbed != key.testbed) ||
      (!metric.empty() && metric != key.metric) || !std::ranges::includes(key.cell, cell)) {
    return false;
  }
  if (words.empty()) return true;
  const std::string name = to_lower(key.name);
  return std::ranges::all_of(words, [&](const std::string& word) {
    return name.find(word) != std::string::npos ||
           (word.find_first_of("*?") != std::string::npos && glob_match(word, name));
  });
}

}  // namespace perfsheriff::web

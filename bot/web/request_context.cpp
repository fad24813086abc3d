#include "bot/web/request_context.h"

#include <algorithm>

#include "core/base/digits.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

Id whole_number(std::string_view text) { return parse_integer<Id>(text).value_or(0); }

std::size_t count_in(const HttpRequest& request, const std::string& name, std::size_t usual,
                     std::size_t most) {
  const std::string text = request.parameter(name);
  if (text.empty()) return usual;
  const Id number = whole_number(text);
  if (number < 1 || static_cast<std::size_t>(number) > most) {
    throw bad_input("{}={}: give a whole number from 1 to {}", name, printable(text), most);
  }
  return static_cast<std::size_t>(number);
}

}  // namespace

Id Visit::number() const { return whole_number(request.captures.at("number")); }

std::string Visit::link_with(const std::string& name, const std::string& value) const {
  std::multimap<std::string, std::string> query = request.query;
  query.erase("page");
  query.erase(name);
  query.emplace(name, value);
  return url_of(root_of(config.server.url) + request.path, query);
}

Paging::Paging(const HttpRequest& request, std::size_t usual_size)
    : page(count_in(request, "page", 1, 1'000'000'000)),
      size(count_in(request, "per_page", usual_size, kMostPerPage)) {}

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

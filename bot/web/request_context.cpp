#include "bot/web/request_context.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

Id parse_id(std::string_view text) { return parse_integer<Id>(text).value_or(0); }

std::size_t count_parameter(const ServerRequest& request, const std::string& name,
                            std::size_t fallback, std::size_t max) {
  const std::string text = request.parameter(name);
  if (text.empty()) return fallback;
  const Id number = parse_id(text);
  if (number < 1 || static_cast<std::size_t>(number) > max) {
    throw bad_input("{}={}: give a whole number from 1 to {}", name, printable(text), max);
  }
  return static_cast<std::size_t>(number);
}

}  // namespace

Id RequestContext::number() const { return parse_id(request.captures.at("number")); }

std::string RequestContext::link_with(const std::string& name, const std::string& value) const {
  std::multimap<std::string, std::string> query = request.query;
  query.erase("page");
  query.erase(name);
  query.emplace(name, value);
  return url_with_query(base_path(config.server.url) + request.path, query);
}

Pagination::Pagination(const ServerRequest& request, std::size_t default_size)
    : page(count_parameter(request, "page", 1, 1'000'000'000)),
      size(count_parameter(request, "per_page", default_size, kMaxPerPage)) {}

std::vector<std::string> search_words(const ServerRequest& request) {
  constexpr std::size_t kMaxSearchBytes = 500;
  const std::string search = to_lower(request.parameter("q"));
  if (search.size() > kMaxSearchBytes) {
    throw bad_input("q: a search may have at most {} bytes", kMaxSearchBytes);
  }
  std::vector<std::string> words;
  for (const std::string_view word : split(search, ' ')) {
    if (!word.empty() && std::ranges::count(words, word) == 0) words.emplace_back(word);
  }
  return words;
}

bool matches_word(const std::string& word, const std::string& name) {
  return name.find(word) != std::string::npos ||
         (word.find_first_of("*?") != std::string::npos && glob_match(word, name));
}

SeriesQuery::SeriesQuery(const ServerRequest& request)
    : words(search_words(request)),
      suite(request.parameter("suite")),
      testbed(request.parameter("testbed")),
      metric(request.parameter("metric")) {
  for (const std::string& pair : request.parameters("cell")) {
    const std::size_t mark = pair.find('=');
    if (mark == std::string::npos) {
      throw bad_input("cell={}: write it as AXIS=VALUE, such as mode=eval", printable(pair));
    }
    cell[pair.substr(0, mark)] = pair.substr(mark + 1);
  }
}

bool SeriesQuery::matches(const SeriesKey& key) const {
  if ((!suite.empty() && suite != key.suite) || (!testbed.empty() && testbed != key.testbed) ||
      (!metric.empty() && metric != key.metric) || !std::ranges::includes(key.cell, cell)) {
    return false;
  }
  if (words.empty()) return true;
  const std::string name = to_lower(key.name);
  return std::ranges::all_of(words,
                             [&](const std::string& word) { return matches_word(word, name); });
}

}  // namespace perfsheriff::web

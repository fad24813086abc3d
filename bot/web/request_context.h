// What a page or API handler receives, and the parsers for the query parameters that several share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/series.h"
#include "bot/store/store.h"
#include "bot/web/http.h"
#include "bot/web/routes.h"

namespace perfsheriff::web {

// One request that has passed the access check. A GET sees a consistent snapshot of the store. If a
// handler throws bad input, the response is a 400.
struct RequestContext {
  store::Store& store;
  const Config& config;
  const ServerRequest& request;
  const LoopHooks& loop;
  Time now;

  // The route's "{number}". If that is not a number, this is 0, which is no row's id.
  Id number() const;
  // Returns this page's URL with one parameter changed. Any change but to `page` resets the page.
  std::string link_with(const std::string& name, const std::string& value) const;
};

// The query parameters `page`, which counts from 1, and `per_page`.
struct Pagination {
  static constexpr std::size_t kMaxPerPage = 1000;

  Pagination(const ServerRequest& request, std::size_t default_size);

  std::size_t skip() const { return (page - 1) * size; }
  bool has_next(std::size_t total) const { return skip() + size < total; }
  template <class T>
  std::span<const T> slice(const std::vector<T>& all) const {
    const auto rest = std::span(all).subspan(std::min(skip(), all.size()));
    return rest.first(std::min(size, rest.size()));
  }

  std::size_t page;
  std::size_t size;
};

// Parses a query parameter as an enum. Returns nullopt if it is absent.
template <NamedEnum E>
std::optional<E> enum_parameter(const ServerRequest& request, const std::string& name) {
  const std::string value = request.parameter(name);
  return value.empty() ? std::nullopt : std::optional(parse_name<E>(value));
}

// The words of the query parameter `q`, in lower case.
std::vector<std::string> search_words(const ServerRequest& request);
// Whether the word occurs in `name`, or matches it as a glob.
bool matches_word(const std::string& word, const std::string& name);

// Selects series by the query parameters `q`, `suite`, `testbed`, `metric` and any number of
// `cell`.
struct SeriesQuery {
  explicit SeriesQuery(const ServerRequest& request);

  bool matches(const SeriesKey& key) const;

  std::vector<std::string> words;  // Each must match the series' name.
  std::string suite;
  std::string testbed;
  std::string metric;
  Cell cell;
};

}  // namespace perfsheriff::web

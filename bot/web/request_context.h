#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/series.h"
#include "bot/store/store.h"
#include "bot/web/http.h"
#include "bot/web/routes.h"

namespace perfsheriff::web {

// The handling of one request that has been let in. A GET sees the store at one instant.
// Bad input that is thrown becomes a 400.
struct RequestContext {
  Store& store;
  const Config& config;
  const ServerRequest& request;
  const LoopHooks& loop;
  Time now;

  // The route's "{number}". Zero, which no row has, if it is no number.
  Id number() const;
  // A link to this page with one parameter changed, and back at the first page unless that is it.
  std::string link_with(const std::string& name, const std::string& value) const;
};

// The parameters `page`, from 1, and `per_page`.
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

// The enum that a parameter names, if it is given.
template <NamedEnum E>
std::optional<E> enum_parameter(const ServerRequest& request, const std::string& name) {
  const std::string value = request.parameter(name);
  return value.empty() ? std::nullopt : std::optional(parse_name<E>(value));
}

// Which series a request is about: `q`, `suite`, `testbed`, `metric` and any number of `cell`.
struct SeriesFilter {
  explicit SeriesFilter(const ServerRequest& request);

  bool matches(const SeriesKey& key) const;

  // In lower case. Each must be in the name, unless it has a wildcard: then it is a glob.
  std::vector<std::string> words;
  std::string suite;
  std::string testbed;
  std::string metric;
  Cell cell;
};

}  // namespace perfsheriff::web

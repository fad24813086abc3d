#include "bot/web/visit.h"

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

}  // namespace perfsheriff::web

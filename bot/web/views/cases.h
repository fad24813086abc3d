// Searches and sorts the cases, for their list and for the API.
#pragma once

#include <cstddef>
#include <vector>

#include "bot/store/cases.h"
#include "bot/web/request_context.h"

namespace perfsheriff::web {

// `Worst` orders by the harm factor of a case's first finding, and `Widest` by its number of
// series.
enum class CaseOrder { Newest, Oldest, Worst, Widest };
constexpr auto names_of(CaseOrder) { return names("newest", "oldest", "worst", "widest"); }

// How many series the case is about. For a dismissed case, how many raised it.
std::size_t count_own_series(store::Store& store, const store::CaseSummary& summary);

struct FoundCases {
  std::vector<store::CaseSummary> page;
  std::size_t total = 0;
};

// Applies the query parameters `state`, `q` and `sort`. Each word of `q` must be the number of the
// case or "#" and that of its issue, or occur in its title, testbed, culprit or benchmarks.
FoundCases find_cases(const RequestContext& context, const Pagination& pagination);

}  // namespace perfsheriff::web

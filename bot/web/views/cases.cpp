#include "bot/web/views/cases.h"

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/core.h>

#include "bot/analysis/case_report.h"
#include "bot/model/ledger.h"
#include "bot/report/issue.h"
#include "bot/store/ledger.h"
#include "bot/store/series.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

// A case that was split keeps the signals of the other cases in its range, so the ledger decides
// once it has the case.
std::set<Id> own_series(Store& store, Id case_id) {
  std::set<Id> own;
  for (const LedgerEntry& balance : ledger::balances(store, case_id)) own.insert(balance.series);
  return own.empty() ? cases::suspected_series(store, case_id) : own;
}

// In lower case.
std::string searchable_text(const Case& c, const Config& config) {
  std::vector<std::string> parts{case_title(c, config), c.testbed, c.reason, c.people.author};
  if (c.culprit) {
    for (const Commit& commit : c.culprit->commits) {
      parts.insert(parts.end(), {commit.sha, commit.subject, commit.author_name});
    }
  }
  return to_lower(join(parts, "\n"));
}

void keep_matching(const RequestContext& context, const std::vector<std::string>& words,
                   std::vector<CaseSummary>& found) {
  // A summary has only a few of its case's signals, so benchmarks are matched through their ids.
  std::vector<std::set<Id>> named(words.size());
  for (const auto& [id, series] : browse::all_series(context.store)) {
    const std::string name = to_lower(series.key.name);
    for (std::size_t at = 0; at < words.size(); ++at) {
      if (matches_word(words[at], name)) named[at].insert(id);
    }
  }
  std::erase_if(found, [&](const CaseSummary& summary) {
    const Case& c = summary.c;
    const std::string text = searchable_text(c, context.config);
    const std::set<Id> series = own_series(context.store, c.id);
    for (std::size_t at = 0; at < words.size(); ++at) {
      const std::string& word = words[at];
      const bool matches =
          word == std::to_string(c.id) ||
          (c.issue && word == fmt::format("#{}", c.issue->number)) ||
          text.find(word) != std::string::npos ||
          std::ranges::any_of(series, [&](Id id) { return named[at].contains(id); });
      if (!matches) return true;
    }
    return false;
  });
}

// Cases with a larger key come first.
double sort_key(Store& store, const CaseSummary& summary, CaseOrder order) {
  switch (order) {
    case CaseOrder::Oldest:
      return -static_cast<double>(summary.c.id);
    case CaseOrder::Widest:
      return static_cast<double>(count_own_series(store, summary));
    case CaseOrder::Worst:
      for (const CaseFinding& first : case_findings(summary.c)) return harm_factor(first.figures);
      return 1;
    case CaseOrder::Newest:
      break;
  }
  return static_cast<double>(summary.c.id);
}

}  // namespace

std::size_t count_own_series(Store& store, const CaseSummary& summary) {
  const std::size_t own = own_series(store, summary.c.id).size();
  return own > 0 ? own : summary.signals;
}

FoundCases find_cases(const RequestContext& context, const Pagination& pagination) {
  std::vector<CaseState> states;
  for (const std::string& name : context.request.parameters("state")) {
    states.push_back(parse_name<CaseState>(name));
  }
  const std::vector<std::string> words = search_words(context.request);
  const CaseOrder order =
      enum_parameter<CaseOrder>(context.request, "sort").value_or(CaseOrder::Newest);
  if (words.empty() && order == CaseOrder::Newest) {
    return {case_summaries::latest(context.store, states, pagination.size, pagination.skip()),
            case_summaries::count(context.store, states)};
  }
  std::vector<CaseSummary> all =
      case_summaries::latest(context.store, states, std::numeric_limits<int>::max());
  if (!words.empty()) keep_matching(context, words, all);
  std::vector<std::pair<double, std::size_t>> ranks;  // Ties stay newest first.
  ranks.reserve(all.size());
  for (const CaseSummary& summary : all)
    ranks.emplace_back(-sort_key(context.store, summary, order), ranks.size());
  std::ranges::sort(ranks);
  FoundCases found{.total = all.size()};
  for (const auto& [key, at] : pagination.slice(ranks)) found.page.push_back(std::move(all[at]));
  return found;
}

}  // namespace perfsheriff::web

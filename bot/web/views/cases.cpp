#include "bot/web/views/cases.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <unordered_set>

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
std::vector<Id> own_series(store::Store& store, Id case_id) {
  if (std::vector<Id> booked = store::ledger::series_of(store, case_id); !booked.empty())
    return booked;
  const std::set<Id> suspected = store::cases::suspected_series(store, case_id);
  return {suspected.begin(), suspected.end()};
}

// In lower case.
std::string searchable_text(const Case& c, const Config& config) {
  std::vector<std::string> parts{report::case_title(c, config), c.testbed, c.reason,
                                 c.people.author};
  if (c.culprit) {
    for (const Commit& commit : c.culprit->commits) {
      parts.insert(parts.end(), {commit.sha, commit.subject, commit.author_name});
    }
  }
  return to_lower(join(parts, "\n"));
}

// One word of a search, and the series whose benchmarks it matches. A summary has only a few of its
// case's signals, so benchmarks are matched through the ids of their series.
struct SearchWord {
  std::string text;
  std::unordered_set<Id> series;
};

std::vector<SearchWord> look_up_words(store::Store& store, const std::vector<std::string>& texts) {
  std::vector<SearchWord> words;
  words.reserve(texts.size());
  for (const std::string& text : texts) words.push_back({text});
  for (const auto& [id, name] : store::browse::benchmark_names(store)) {
    const std::string lower = to_lower(name);
    for (SearchWord& word : words) {
      if (matches_word(word.text, lower)) word.series.insert(id);
    }
  }
  return words;
}

bool matches_case(const RequestContext& context, std::span<const SearchWord> words, const Case& c) {
  const std::string text = searchable_text(c, context.config);
  std::optional<std::vector<Id>> own;  // Read only if a word needs it.
  return std::ranges::all_of(words, [&](const SearchWord& word) {
    if (word.text == std::to_string(c.id) || text.find(word.text) != std::string::npos) return true;
    if (c.issue && word.text == fmt::format("#{}", c.issue->number)) return true;
    if (word.series.empty()) return false;
    if (!own) own = own_series(context.store, c.id);
    return std::ranges::any_of(*own, [&](Id id) { return word.series.contains(id); });
  });
}

// Cases with a larger key come first.
double sort_key(store::Store& store, const store::CaseSummary& summary, CaseOrder order) {
  switch (order) {
    case CaseOrder::Oldest:
      return -static_cast<double>(summary.c.id);
    case CaseOrder::Widest:
      return static_cast<double>(count_own_series(store, summary));
    case CaseOrder::Worst:
      for (const analysis::CaseFinding& first : analysis::case_findings(summary.c))
        return harm_factor(first.figures);
      return 1;
    case CaseOrder::Newest:
      break;
  }
  return static_cast<double>(summary.c.id);
}

}  // namespace

std::size_t count_own_series(store::Store& store, const store::CaseSummary& summary) {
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
    return {
        store::case_summaries::latest(context.store, states, pagination.size, pagination.skip()),
        store::case_summaries::count(context.store, states)};
  }
  std::vector<store::CaseSummary> all = store::case_summaries::latest(context.store, states);
  if (!words.empty()) {
    const std::vector<SearchWord> wanted = look_up_words(context.store, words);
    std::erase_if(
        all, [&](const store::CaseSummary& one) { return !matches_case(context, wanted, one.c); });
  }
  std::vector<std::pair<double, std::size_t>> ranks;  // Ties stay newest first.
  ranks.reserve(all.size());
  for (const store::CaseSummary& summary : all)
    ranks.emplace_back(-sort_key(context.store, summary, order), ranks.size());
  std::ranges::sort(ranks);
  FoundCases found{.total = all.size()};
  for (const auto& [key, at] : pagination.slice(ranks)) found.page.push_back(std::move(all[at]));
  return found;
}

}  // namespace perfsheriff::web

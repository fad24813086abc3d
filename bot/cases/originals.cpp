#include "bot/cases/originals.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "bot/cases/lifecycle.h"
#include "bot/store/cases.h"
#include "bot/store/queues.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

std::optional<OriginalIssueQuestion> question_about_original(const Case& c) {
  if (!has_single_culprit(c) || !c.change) return std::nullopt;
  if (c.change->patch.empty() && c.change->picked_from.empty()) return std::nullopt;
  return OriginalIssueQuestion{c.change->picked_from, c.change->patch,
                               c.original ? c.original->number : 0};
}

}  // namespace

void ask_for_original(const EventContext& context, const Case& c) {
  const std::optional<OriginalIssueQuestion> question = question_about_original(c);
  if (!context.config.github || !question) return;
  const Lookup lookup = make_lookup({Owner::Kind::Case, c.id}, *question);
  const std::vector<Lookup> asked = lookups::owned_by(context.store, lookup.owner);
  if (std::ranges::count(asked, lookup.question, &Lookup::question) > 0) return;
  lookups::add(context.store, lookup, lookups::RetryPolicy::Short);
}

void store_original_issue(const EventContext& context, Case& c, const Lookup& lookup) {
  if (!lookup.answer) {
    return log::warning("case {}: cannot look for the same change on other branches: {}", c.id,
                        lookup.failure.message);
  }
  // GitHub's lists sometimes come back empty, so a link that was found is never dropped.
  const auto original = decode<OriginalIssueQuestion::Answer>(*lookup.answer);
  if (!original || original == c.original) return;
  c.original = original;
  add_to_timeline(context, c,
                  fmt::format("the issue of its original, number {}, is {}", original->number,
                              name_of(original->state)));
}

void refresh_originals(const EventContext& context) {
  if (!context.config.github) return;
  constexpr std::size_t kAll = std::numeric_limits<int>::max();
  for (const auto& [c, signals] : case_summaries::latest(context.store, {CaseState::Open}, kAll)) {
    const bool picked = c.original || (c.change && !c.change->picked_from.empty());
    if (c.filed && picked) ask_for_original(context, c);
  }
}

}  // namespace perfsheriff

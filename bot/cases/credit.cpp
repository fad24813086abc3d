#include "bot/cases/credit.h"

#include <algorithm>

#include "bot/model/ledger.h"

namespace perfsheriff::cases {
namespace {

using Link = OpenRegression::Link;
using OpenRegressions = std::vector<OpenRegression>;

// Each test costs a build.
constexpr std::size_t kMostRevertTests = 4;

template <class Predicate>
OpenRegressions regressions_where(std::span<const OpenRegression> regressions, Predicate holds) {
  OpenRegressions found;
  std::ranges::copy_if(regressions, std::back_inserter(found), holds);
  return found;
}

bool matches_size(const Gain& gain, const OpenRegression& regression) {
  return is_same_size(regression.remains, gain.size, gain.threshold);
}

OpenRegressions matching_size(const Gain& gain, std::span<const OpenRegression> regressions) {
  return regressions_where(regressions, [&](const OpenRegression& regression) {
    return matches_size(gain, regression);
  });
}

OpenRegressions sharing_files(std::span<const OpenRegression> regressions) {
  return regressions_where(regressions, [](const OpenRegression& regression) {
    return regression.link == Link::SharedFiles;
  });
}

Credit credit_to(const Gain& gain, const OpenRegression& regression) {
  return {.remains = {{regression.case_id, std::max(1.0, regression.remains / gain.size)}}};
}

std::optional<Credit> by_revert(const Gain& gain, std::span<const OpenRegression> regressions) {
  Credit credit;
  for (const OpenRegression& regression : regressions) {
    // Costs often add instead of multiplying, so an exact revert need not have the same size.
    if (regression.link == Link::InverseDiff) credit.remains[regression.case_id] = 1;
  }
  if (!credit.remains.empty()) return credit;
  const auto named = std::ranges::find(regressions, Link::NamedInRevert, &OpenRegression::link);
  return named == regressions.end() ? std::nullopt : std::optional(credit_to(gain, *named));
}

std::optional<Credit> by_files_and_size(const Gain& gain,
                                        std::span<const OpenRegression> regressions) {
  const OpenRegressions near = sharing_files(regressions);
  if (const OpenRegressions both = matching_size(gain, near); both.size() == 1)
    return credit_to(gain, both.front());
  const bool partial = near.size() == 1 && gain.size < near.front().remains &&
                       matching_size(gain, regressions).empty();
  return partial ? std::optional(credit_to(gain, near.front())) : std::nullopt;
}

Credit by_size(const Gain& gain, std::span<const OpenRegression> regressions) {
  OpenRegressions pool = sharing_files(regressions);
  if (pool.empty()) pool.assign(regressions.begin(), regressions.end());
  double total = 1;
  for (const OpenRegression& regression : pool) total *= regression.remains;
  const double gained = gain.size * gain.undecided;
  if (pool.size() > 1 && (gained > total || is_same_size(total, gained, gain.threshold))) {
    Credit all;
    for (const OpenRegression& regression : pool) all.remains[regression.case_id] = 1;
    return all;
  }
  const OpenRegressions same = matching_size(gain, pool);
  if (same.size() == 1) return credit_to(gain, same.front());
  // A smaller improvement in other files is more likely to be an unrelated optimisation.
  if (same.empty()) {
    std::erase_if(pool, [&](const OpenRegression& regression) {
      return regression.link == Link::OtherFiles && gain.size < regression.remains;
    });
  }
  return pool.size() == 1 ? credit_to(gain, pool.front()) : Credit{.undecided = !pool.empty()};
}

}  // namespace

Credit credit_gain(const Gain& gain, std::span<const OpenRegression> regressions) {
  if (std::optional<Credit> credit = by_revert(gain, regressions)) return *credit;
  if (std::optional<Credit> credit = by_files_and_size(gain, regressions)) return *credit;

  OpenRegressions untested = regressions_where(regressions, [&](const OpenRegression& regression) {
    return !regression.tested && (!regression.waived || regression.link == Link::SharedFiles ||
                                  matches_size(gain, regression));
  });
  Credit credit;
  Gain rest = gain;
  for (const OpenRegression& regression : regressions) {
    if (!regression.tested || *regression.tested >= regression.remains) continue;
    if (*regression.tested > 1 &&
        is_same_size(regression.remains, *regression.tested, gain.threshold))
      continue;
    credit.remains[regression.case_id] = *regression.tested;
    rest.size /= regression.remains / *regression.tested;
  }
  if (rest.size < 1 + gain.threshold && !credit.remains.empty()) return credit;

  std::ranges::stable_sort(untested, std::greater(), [&](const OpenRegression& regression) {
    return std::pair(regression.link, matches_size(rest, regression));
  });
  for (const OpenRegression& regression : untested) {
    if (regression.testable && credit.to_test.size() < kMostRevertTests) {
      credit.to_test.push_back(regression.case_id);
    }
  }
  if (!credit.to_test.empty()) return credit;
  Credit guessed = by_size(rest, untested);
  guessed.remains.merge(credit.remains);
  return guessed;
}

}  // namespace perfsheriff::cases

#include "bot/cases/credit.h"

#include <algorithm>

#include "bot/domain/ledger.h"

namespace perfsheriff {
namespace {

using Link = Debt::Link;
using Debts = std::vector<Debt>;

// Each test costs a build.
constexpr std::size_t kMostRevertTests = 4;

template <class Predicate>
Debts debts_where(std::span<const Debt> debts, Predicate holds) {
  Debts found;
  std::ranges::copy_if(debts, std::back_inserter(found), holds);
  return found;
}

bool fits(const Gain& gain, const Debt& debt) {
  return is_same_size(debt.remains, gain.size, gain.threshold);
}

Debts fitting(const Gain& gain, std::span<const Debt> debts) {
  return debts_where(debts, [&](const Debt& debt) { return fits(gain, debt); });
}

Debts sharing_files(std::span<const Debt> debts) {
  return debts_where(debts, [](const Debt& debt) { return debt.link == Link::SharedFiles; });
}

Credit paying(const Gain& gain, const Debt& debt) {
  return {.remains = {{debt.case_id, std::max(1.0, debt.remains / gain.size)}}};
}

std::optional<Credit> by_revert(const Gain& gain, std::span<const Debt> debts) {
  Credit credit;
  for (const Debt& debt : debts) {
    // Costs often add up and do not multiply, so an exact revert need not have the exact size.
    if (debt.link == Link::InverseDiff) credit.remains[debt.case_id] = 1;
  }
  if (!credit.remains.empty()) return credit;
  const auto named = std::ranges::find(debts, Link::NamedInRevert, &Debt::link);
  return named == debts.end() ? std::nullopt : std::optional(paying(gain, *named));
}

std::optional<Credit> by_files_and_size(const Gain& gain, std::span<const Debt> debts) {
  const Debts near = sharing_files(debts);
  if (const Debts both = fitting(gain, near); both.size() == 1) return paying(gain, both.front());
  const bool partial =
      near.size() == 1 && gain.size < near.front().remains && fitting(gain, debts).empty();
  return partial ? std::optional(paying(gain, near.front())) : std::nullopt;
}

Credit by_size(const Gain& gain, std::span<const Debt> debts) {
  Debts pool = sharing_files(debts);
  if (pool.empty()) pool.assign(debts.begin(), debts.end());
  double total = 1;
  for (const Debt& debt : pool) total *= debt.remains;
  const double gained = gain.size * gain.undecided;
  if (pool.size() > 1 && (gained > total || is_same_size(total, gained, gain.threshold))) {
    Credit all;
    for (const Debt& debt : pool) all.remains[debt.case_id] = 1;
    return all;
  }
  const Debts same = fitting(gain, pool);
  if (same.size() == 1) return paying(gain, same.front());
  // A smaller gain in other files is more likely an optimisation of its own.
  if (same.empty()) {
    std::erase_if(pool, [&](const Debt& debt) {
      return debt.link == Link::OtherFiles && gain.size < debt.remains;
    });
  }
  return pool.size() == 1 ? paying(gain, pool.front()) : Credit{.undecided = !pool.empty()};
}

}  // namespace

Credit credit_gain(const Gain& gain, std::span<const Debt> debts) {
  if (std::optional<Credit> credit = by_revert(gain, debts)) return *credit;
  if (std::optional<Credit> credit = by_files_and_size(gain, debts)) return *credit;

  Debts untested = debts_where(debts, [&](const Debt& debt) {
    return !debt.tested && (!debt.waived || debt.link == Link::SharedFiles || fits(gain, debt));
  });
  Credit credit;
  Gain rest = gain;
  for (const Debt& debt : debts) {
    if (!debt.tested || *debt.tested >= debt.remains) continue;
    if (*debt.tested > 1 && is_same_size(debt.remains, *debt.tested, gain.threshold)) continue;
    credit.remains[debt.case_id] = *debt.tested;
    rest.size /= debt.remains / *debt.tested;
  }
  if (rest.size < 1 + gain.threshold && !credit.remains.empty()) return credit;

  std::ranges::stable_sort(untested, std::greater(), [&](const Debt& debt) {
    return std::pair(debt.link, fits(rest, debt));
  });
  for (const Debt& debt : untested) {
    if (debt.testable && credit.to_test.size() < kMostRevertTests) {
      credit.to_test.push_back(debt.case_id);
    }
  }
  if (!credit.to_test.empty()) return credit;
  Credit guessed = by_size(rest, untested);
  guessed.remains.merge(credit.remains);
  return guessed;
}

}  // namespace perfsheriff

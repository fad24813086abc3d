#include "bot/cases/attribution.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/cases/booking.h"
#include "bot/cases/credit.h"
#include "bot/cases/fix_check.h"
#include "bot/cases/life.h"
#include "bot/domain/ends.h"
#include "bot/domain/version_steps.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/series.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// One of the case's own signals, with its series' ledger.
struct Posting {
  Signal signal;
  Id series = 0;
  std::vector<LedgerEntry> entries;
  std::optional<LedgerEntry> known;    // The same step, if it is booked already.
  std::map<Id, LedgerEntry> balances;  // By case: the regressions that stood before it.
  Credit credit;

  double factor() const { return harm_factor(*signal.rerun); }
};

// What is left after a fix may be no more than the error of two measurements.
bool needs_second_look(const Signal& signal, double before, double after) {
  return after > 1 && std::log(after) < std::max(2 * signal.threshold, std::log(before) / 4);
}

bool have_a_path_in_common(const ChangeFacts& one, const ChangeFacts& other) {
  return std::ranges::any_of(one.paths, [&](const std::string& path) {
    return std::ranges::binary_search(other.paths, path);
  });
}

Debt::Link link_between(const Case& gain, const Case& debtor) {
  if (!gain.change || !blames_a_commit(gain) || !blames_a_commit(debtor))
    return Debt::Link::Unknown;
  if (gain.culprit->repository != debtor.culprit->repository) return Debt::Link::OtherFiles;
  const ChangeFacts& fix = *gain.change;
  const ChangeFacts cause = debtor.change.value_or(ChangeFacts());
  if (!cause.patch.empty() && fix.inverse_patch == cause.patch) return Debt::Link::InverseDiff;
  if (fix.original && fix.original->sha == debtor.culprit->commits[0].sha) {
    return Debt::Link::NamedInRevert;
  }
  if (fix.paths.empty() || cause.paths.empty()) return Debt::Link::Unknown;
  return have_a_path_in_common(fix, cause) ? Debt::Link::SharedFiles : Debt::Link::OtherFiles;
}

// Whether a loss that comes with undoing the case only gives back what its culprit had gained.
bool gives_back_a_gain(const Case& undone, const Signal& loss, bool is_revert) {
  const Comparison* gain = row_for(undone.whole_suite, loss.series.key);
  for (const Signal& signal : undone.signals) {
    if (signal.series.key == loss.series.key && is_own(undone, signal)) gain = &*signal.rerun;
  }
  if (gain == nullptr || gain->verdict == Verdict::Inconclusive) return is_revert;
  const double gained = 1 / harm_factor(*gain);
  const double lost = harm_factor(*loss.rerun);
  return gained > 1 && (lost <= gained || is_same_size(lost, gained, loss.threshold));
}

class Attributor {
 public:
  Attributor(const Step& step, Case& c)
      : step_(step), store_(step.store), c_(c), own_(step_of_case(step.store, c)) {}

  Attribution run() {
    for (const Signal& signal : c_.signals) {
      if (is_own(c_, signal) && signal.rerun) read_posting(signal);
    }
    if (start_revert_tests()) return Attribution::Waiting;
    c_.revert_tests.clear();

    std::vector<Signal> news;
    for (const Posting& posting : postings_) {
      if (posting.known) {
        confirm_known(*posting.known);
      } else if (!book_fixes(posting)) {
        news.push_back(posting.signal);
      }
    }
    settle_fixed_cases();
    set_aside_what_undoing_brings(news);
    if (!news.empty()) hand_to_earlier_case(news);
    if (news.empty() && !postings_.empty()) return absorb();
    book_own_steps(store_, c_);
    return Attribution::Own;
  }

 private:
  Case& other(Id id) {
    const auto known = others_.find(id);
    return known != others_.end() ? known->second : others_[id] = cases::get(store_, id);
  }

  // A check may have measured a fix before any search named its commit.
  bool is_same_step(const LedgerEntry& entry, const Posting& posting) const {
    if (!entry.cause.empty()) return entry.cause == own_.cause;
    return entry.kind == StepKind::Fix && entry.position >= c_.base.position &&
           !posting.signal.worse && entry.case_id != 0 &&
           is_same_size(entry.factor, posting.factor(), posting.signal.threshold);
  }

  bool comes_before(const LedgerEntry& entry) const {
    if (!entry.on_branch) return true;
    // What a check found at a nightly includes all steps up to there.
    const bool checked = entry.kind == StepKind::Fix && entry.cause.empty();
    return checked ? entry.position < own_.position : entry.position <= own_.position;
  }

  void read_posting(const Signal& signal) {
    const std::optional<StoredSeries> stored = series::find(store_, signal.series.key);
    Posting& posting = postings_.emplace_back(Posting{signal});
    if (!stored) return;
    posting.series = stored->id;
    posting.entries = ledger::of_series(store_, stored->id);
    for (const LedgerEntry& entry : posting.entries) {
      if (is_same_step(entry, posting)) posting.known = entry;
      if (entry.case_id != 0 && entry.case_id != c_.id) posting.balances[entry.case_id] = entry;
    }
    std::erase_if(posting.balances, [&](const auto& pair) {
      const LedgerEntry& balance = pair.second;
      if (!balance.stands() || !is_ratio(balance.remains) || !comes_before(balance)) return true;
      // A dependency that gets faster has fixed no commit's regression.
      return own_.kind == StepKind::Dependency &&
             !has_verdict(other(balance.case_id), BisectVerdict::Dependency);
    });
    if (posting.known || signal.worse || !is_ratio(posting.factor())) return;
    std::vector<Debt> debts;
    debts.reserve(posting.balances.size());
    for (const auto& [id, balance] : posting.balances) debts.push_back(debt_of(balance, signal));
    posting.credit =
        credit_gain({1 / posting.factor(), signal.threshold, undecided_gains(posting)}, debts);
  }

  static double undecided_gains(const Posting& posting) {
    double gained = 1;
    for (const LedgerEntry& entry : posting.entries) {
      const auto is_earlier = [&](const auto& pair) { return pair.second.id < entry.id; };
      if (entry.kind == StepKind::Fix && entry.case_id == 0 &&
          std::ranges::all_of(posting.balances, is_earlier)) {
        gained /= entry.factor;
      }
    }
    return gained;
  }

  Debt debt_of(const LedgerEntry& balance, const Signal& gain) {
    Case& debtor = other(balance.case_id);
    const Signal* regression = own_signal(debtor, gain.series.key);
    Debt debt{.case_id = debtor.id,
              .remains = balance.remains,
              .link = link_between(c_, debtor),
              .waived = debtor.state == CaseState::Noise ||
                        (regression != nullptr && is_waived(debtor, *regression))};
    const auto test = std::ranges::find(c_.revert_tests, debtor.id, &RevertTest::case_id);
    if (test == c_.revert_tests.end()) {
      debt.testable = c_.state == CaseState::Explaining && c_.change &&
                      without_culprit(debtor, ends_of(c_).after);
    } else if (regression != nullptr) {
      debt.tested = measured_remains(*regression, row_for(test->rows, gain.series.key));
    }
    return debt;
  }

  bool start_revert_tests() {
    std::map<Id, std::vector<Target>> wanted;
    for (const Posting& posting : postings_) {
      for (const Id id : posting.credit.to_test) wanted[id];
    }
    for (auto& [id, targets] : wanted) {
      for (const Posting& posting : postings_) {
        const Signal& signal = posting.signal;
        if (posting.balances.contains(id)) targets.push_back({signal.series, signal.threshold});
      }
      const Revision& after = ends_of(c_).after;
      const CompareRequest request{without_culprit(other(id), after).value(), after, {targets}};
      c_.revert_tests.push_back({id, start_task(step_, c_, request, targets)});
      note(step_, c_, fmt::format("it may fix case {}; measuring with that culprit reverted", id));
    }
    return !wanted.empty();
  }

  void confirm_known(LedgerEntry entry) {
    if (!entry.on_branch || entry.cause.empty()) {
      entry.cause = own_.cause;
      entry.nightly = own_.nightly;
      entry.position = own_.position;
      ledger::save(store_, entry);
    }
    if (!reason_.empty()) return;
    reason_ = entry.case_id == 0 ? "the ledger has this step already"
              : entry.kind == StepKind::Fix
                  ? fmt::format("it is the fix of case {}", entry.case_id)
                  : fmt::format("its culprit is that of case {}", entry.case_id);
  }

  // Returns whether the gain has fixed anything.
  bool book_fixes(const Posting& posting) {
    LedgerEntry rest = own_;
    rest.series = posting.series;
    rest.factor = posting.factor();
    std::vector<LedgerEntry> fixes;
    for (const auto& [id, exact] : posting.credit.remains) {
      const LedgerEntry& balance = posting.balances.at(id);
      Signal* regression = own_signal(other(id), posting.signal.series.key);
      if (regression == nullptr) continue;
      LedgerEntry& fix =
          fixes.emplace_back(fix_of(balance, own_, rounded_remains(*regression, exact)));
      if (needs_second_look(*regression, balance.remains, fix.remains)) {
        fix.due_from = std::max(fix.due_from, c_.affected.position);
      }
      rest.factor /= fix.factor;
      regression->fix = posting.signal.rerun;
      fixed_.insert(id);
    }
    if (fixes.empty() && !posting.credit.undecided) return false;
    // The factors of the entries must add up to the step that was measured.
    if (fixes.empty() || 1 / rest.factor > 1 + posting.signal.threshold) {
      rest.kind = posting.credit.undecided ? StepKind::Fix : StepKind::Improvement;
      ledger::add(store_, rest);
    } else {
      fixes.back().factor *= rest.factor;
    }
    for (const LedgerEntry& fix : fixes) ledger::add(store_, fix);
    if (fixes.empty()) reason_ = "it fixes one of several regressions, and nothing tells which";
    return true;
  }

  void settle_fixed_cases() {
    // What was seen in published builds is fixed once a published build is.
    Fix fix{own_step(c_) != nullptr ? own_step(c_)->after : ends_of(c_).after};
    if (blames_a_commit(c_) && c_.culprit->repository.empty()) fix.commit = c_.culprit->commits[0];
    for (const Id id : fixed_) {
      settle_fix(step_, other(id), fix);
      reason_ = fmt::format("it is the fix of case {}", id);
    }
  }

  // The cases that this commit reverts or fixes, on any testbed, and whether it is a revert.
  std::map<Id, bool> undone_cases() {
    std::map<Id, bool> undone;
    for (const LedgerEntry& entry : ledger::of_cause(store_, own_.cause)) {
      if (entry.kind != StepKind::Fix || entry.case_id == 0) continue;
      undone[entry.case_id] = link_between(c_, other(entry.case_id)) > Debt::Link::SharedFiles;
    }
    if (!c_.change || !c_.change->original) return undone;
    for (const LedgerEntry& entry : ledger::of_cause(store_, c_.change->original->sha)) {
      if (entry.kind == StepKind::Regression && entry.case_id != 0) undone[entry.case_id] = true;
    }
    return undone;
  }

  // Whoever undoes a regression gets no issue for what goes with it.
  void set_aside_what_undoing_brings(std::vector<Signal>& news) {
    const std::map<Id, bool> undone = undone_cases();
    if (undone.empty()) return;
    if (reason_.empty()) reason_ = fmt::format("it undoes case {}", undone.begin()->first);
    std::set<SeriesKey> given_back;
    std::erase_if(news, [&](const Signal& signal) {
      const auto explains = [&](const auto& pair) {
        return gives_back_a_gain(other(pair.first), signal, pair.second);
      };
      if (signal.worse && std::ranges::none_of(undone, explains)) return false;
      book_signal(store_, own_, 0, signal);
      if (signal.worse) given_back.insert(signal.series.key);
      return true;
    });
    if (news.empty()) return;
    std::erase_if(c_.signals,
                  [&](const Signal& signal) { return given_back.contains(signal.series.key); });
  }

  // Empties `news` if a case has this cause already, or had it at an earlier landing.
  void hand_to_earlier_case(std::vector<Signal>& news) {
    for (const LedgerEntry& entry : ledger::of_cause(store_, own_.cause)) {
      if (entry.kind == StepKind::Fix || entry.case_id == 0 || entry.case_id == c_.id) continue;
      join(other(entry.case_id), std::exchange(news, {}));
      reason_ = fmt::format("its culprit is that of case {}", entry.case_id);
      return;
    }
    if (c_.filed) return;
    if (std::optional<Case> earlier = earlier_landing(step_, c_, news)) {
      take_new_landing(step_, *earlier, c_, std::exchange(news, {}));
      reason_ = fmt::format("it is the return of case {}", earlier->id);
    }
  }

  void join(Case& known, std::vector<Signal> signals) {
    std::set<SeriesKey> added;
    for (Signal& signal : signals) {
      book_signal(store_, own_, known.id, signal);
      added.insert(signal.series.key);
      if (!is_own(known, signal)) signal.commit.clear();  // It is from an earlier landing.
    }
    std::erase_if(known.signals,
                  [&](const Signal& signal) { return added.contains(signal.series.key); });
    known.signals.insert(known.signals.end(), signals.begin(), signals.end());
    const std::string text = fmt::format("case {} found the same {} on {}, and adds {}", c_.id,
                                         known.culprit ? "culprit" : "cause", c_.testbed,
                                         count_of(signals.size(), "signal"));
    if (known.state == CaseState::Open && !known.filed) return open_case(step_, known, text);
    settle(step_, known, text);
  }

  Attribution absorb() {
    const auto is_unexplained_harm = [&](const Signal& signal) {
      return c_.culprit && signal.worse && signal.cause == Cause::Unexplained;
    };
    if (std::ranges::none_of(c_.signals, is_unexplained_harm)) {
      dismiss(step_, c_, Dismissal::Joined, reason_);
      return Attribution::Absorbed;
    }
    c_.culprit.reset();
    c_.change.reset();
    c_.bisection->version_steps.clear();
    open_case(step_, c_, reason_ + ", which does not explain all of it");
    return Attribution::Absorbed;
  }

  const Step& step_;
  Store& store_;
  Case& c_;
  const LedgerEntry own_;
  std::vector<Posting> postings_;
  std::map<Id, Case> others_;
  std::set<Id> fixed_;
  std::string reason_;  // Why the case is dismissed, if it is.
};

}  // namespace

Attribution attribute(const Step& step, Case& c) { return Attributor(step, c).run(); }

bool take_revert_test(const Step& step, Case& c, const Task& task) {
  const auto test = std::ranges::find(c.revert_tests, task.id, &RevertTest::task);
  if (test == c.revert_tests.end()) return false;
  test->task = 0;
  if (task.answer) test->rows = std::get<CompareAnswer>(*task.answer).rows;
  cases::save(step.store, c);
  return true;
}

std::optional<Revision> without_culprit(const Case& c, const Revision& revision) {
  if (!blames_a_commit(c) || !c.culprit->repository.empty() || is_published(revision)) return {};
  Revision reverted = revision;
  reverted.revert = c.culprit->commits.front().sha;
  return reverted;
}

}  // namespace perfsheriff

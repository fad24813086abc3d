#include "bot/cases/reconcile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include <fmt/core.h>

#include "bot/cases/credit.h"
#include "bot/cases/explain.h"
#include "bot/cases/fix_check.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/triage.h"
#include "bot/model/case.h"
#include "bot/report/comments.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"
#include "core/base/text.h"

namespace perfsheriff::cases {
namespace {

// The subject without the " (#12)" that squashing a pull request adds.
std::string_view bare_subject(const Commit& commit) {
  const std::string_view subject = commit.subject;
  return subject.ends_with(')') ? subject.substr(0, subject.rfind(" (#")) : subject;
}

bool says_it_lands_again(const Commit& commit, const Commit& first) {
  const std::string subject = to_lower(commit.subject);
  const std::string quoted = to_lower(bare_subject(first));
  if (quoted.empty() || subject.find(quoted) == std::string::npos) return false;
  const std::string rest = replace_all(replace_all(subject, quoted, ""), "-", "");
  return rest.find("reland") != std::string::npos || rest.find("reapply") != std::string::npos;
}

// Whether `c` is the change of `earlier` landing again: it has the same diff, reverts the revert,
// or says "reland" or "reapply". A summary is enough for `earlier`.
bool is_same_change(const Case& earlier, const Case& c) {
  if (!has_single_culprit(earlier) || !has_single_culprit(c) || !c.change) return false;
  if (earlier.change && !c.change->patch.empty() && earlier.change->patch == c.change->patch) {
    return true;
  }
  const Commit& first = earlier.culprit->commits.front();
  const std::optional<Commit>& undone = c.change->reverted;
  const bool reverts_its_revert =
      undone && earlier.fix && earlier.fix->commit && earlier.fix->commit->sha == undone->sha &&
      (undone->subject.starts_with("Revert") || undone->subject.starts_with("Back out"));
  return reverts_its_revert || says_it_lands_again(c.culprit->commits.front(), first);
}

bool was_force_pushed_away(store::Store& store, Id case_id) {
  return std::ranges::any_of(
      store::ledger::balances(store, case_id),
      [](const LedgerEntry& balance) { return balance.is_outstanding() && !balance.on_branch; });
}

// Whether `c` may be the change of `earlier` after a force-push. This goes by subject and size,
// because a rebase can alter the diff, and a published version has none.
bool may_be_rebased(Case& earlier, const Case& c, std::span<const Signal> signals) {
  const auto has_diff = [](const Case& one) { return one.change && !one.change->patch.empty(); };
  if (has_diff(earlier) && has_diff(c) &&
      bare_subject(earlier.culprit->commits[0]) != bare_subject(c.culprit->commits[0])) {
    return false;
  }
  return std::ranges::all_of(signals, [&](const Signal& signal) {
    const Signal* known = own_signal(earlier, signal.series.key);
    return !signal.worse ||
           (known != nullptr && known->rerun &&
            is_same_size(harm_factor(*known->rerun), harm_factor(*signal.rerun), signal.threshold));
  });
}

// The case whose change has landed again, after a revert or a rebase. Only the same change reopens
// an issue. A similar slowdown from another commit is another person's work, and gets its own.
std::optional<Case> earlier_landing(const tasks::EventContext& context, const Case& c,
                                    std::span<const Signal> signals) {
  if (std::ranges::none_of(signals, &Signal::worse)) return std::nullopt;
  std::vector<Case> candidates;
  for (store::CaseSummary& summary : store::case_summaries::latest(
           context.store, {CaseState::Open, CaseState::Accepted, CaseState::Fixed})) {
    for (const Duplicate& duplicate : summary.c.duplicates)
      candidates.push_back(store::cases::get(context.store, duplicate.source.id));
    candidates.push_back(std::move(summary.c));
  }
  for (const Case& summary : candidates) {
    if (summary.id == c.id || summary.stall) continue;
    const bool same = is_same_change(summary, c);
    // If none of the earlier regression was fixed, the same diff is a second, separate change.
    if (same && summary.fix) return store::cases::get(context.store, summary.id);
    if (store::nightlies::get(context.store, summary.affected.id).on_branch) continue;
    if (!was_force_pushed_away(context.store, summary.id)) continue;
    Case earlier = store::cases::get(context.store, summary.id);
    if (same || may_be_rebased(earlier, c, signals)) return earlier;
  }
  return std::nullopt;
}

// Replaces the earlier case's evidence with that of `c`, so that its issue shows the new landing.
void take_new_landing(const tasks::EventContext& context, Case& earlier, const Case& c,
                      std::vector<Signal> signals) {
  stop_work_on(context, earlier);
  const auto is_covered = [&](const Signal& one) {
    return !one.worse || covers(*earlier.waiver, one);
  };
  if (earlier.waiver && !earlier.waiver->partial && !std::ranges::all_of(signals, is_covered)) {
    earlier.waiver.reset();
  }
  std::set<SeriesKey> renewed;
  for (const Signal& signal : signals) renewed.insert(signal.series.key);
  // Keep the unfixed signals: other testbeds may not have seen the fix or the new history yet.
  for (Signal& signal : own_regressions(earlier)) {
    if (earlier.state == CaseState::Fixed || signal.remains == 1.0) continue;
    signal.commit.clear();
    signal.cause = c.culprit ? SignalCause::Commit : SignalCause::Unexplained;
    if (!renewed.contains(signal.series.key)) signals.push_back(std::move(signal));
  }

  Case landed = c;
  landed.id = earlier.id;
  landed.key = earlier.key;
  landed.signals = std::move(signals);
  landed.timeline = earlier.timeline;
  landed.cc = earlier.cc;
  landed.waiver = earlier.waiver;
  landed.filed = earlier.filed;
  landed.duplicates = earlier.duplicates;
  // A duplicate that lands again gets its own issue back.
  if (earlier.duplicate_of)
    store::inbox::add_once(context.store, store::event::CaseOutdated{earlier.duplicate_of->id});
  landed.explanation = {.code = c.explanation.code};
  // Do not report it as a revert, since it only reverts the earlier revert.
  if (landed.change) landed.change->reverted.reset();
  book_own_steps(context.store, landed);

  const std::string reason =
      fmt::format("the same change has landed again, as case {} found", c.id);
  if (refresh_balances(context.store, landed) == CaseState::Accepted) {
    return move_to(context, landed, CaseState::Accepted, reason + ", and its waiver holds");
  }
  if (is_closed(earlier) && earlier.filed) {
    store::outbox::add(context.store,
                       {.kind = store::Message::Kind::Comment,
                        .case_id = earlier.id,
                        .text = report::render_returned(landed, earlier, context.config)});
  }
  if (c.state != CaseState::Explaining) return open_case(context, landed, reason);
  add_to_timeline(context, landed, reason);
  continue_explaining(context, landed);
}

// One of the case's own signals, with its series' ledger.
struct SeriesChange {
  Signal signal;
  Id series = 0;
  std::vector<LedgerEntry> entries;
  std::optional<LedgerEntry> known;    // The same step, if it is already booked.
  std::map<Id, LedgerEntry> balances;  // By case: the unfixed regressions that precede it.
  Credit credit;

  double factor() const { return harm_factor(*signal.rerun); }
};

// A small remainder after a fix may be just the error of two measurements, so it is measured again.
bool needs_fix_check(const Signal& signal, double before, double after) {
  return after > 1 && std::log(after) < std::max(2 * signal.threshold, std::log(before) / 4);
}

bool have_a_path_in_common(const ChangeFacts& one, const ChangeFacts& other) {
  return std::ranges::any_of(one.paths, [&](const std::string& path) {
    return std::ranges::binary_search(other.paths, path);
  });
}

OpenRegression::Link link_between(const Case& gain, const Case& earlier) {
  if (!gain.change || !has_single_culprit(gain) || !has_single_culprit(earlier))
    return OpenRegression::Link::Unknown;
  if (gain.culprit->repository != earlier.culprit->repository)
    return OpenRegression::Link::OtherFiles;
  const ChangeFacts& fix = *gain.change;
  const ChangeFacts cause = earlier.change.value_or(ChangeFacts());
  if (!cause.patch.empty() && fix.inverse_patch == cause.patch) {
    // A commit that a person named may be only a part of the cause, so its revert counts by size.
    return earlier.culprit->named_by.empty() ? OpenRegression::Link::InverseDiff
                                             : OpenRegression::Link::NamedInRevert;
  }
  if (fix.reverted && fix.reverted->sha == earlier.culprit->commits[0].sha) {
    return OpenRegression::Link::NamedInRevert;
  }
  if (fix.paths.empty() || cause.paths.empty()) return OpenRegression::Link::Unknown;
  return have_a_path_in_common(fix, cause) ? OpenRegression::Link::SharedFiles
                                           : OpenRegression::Link::OtherFiles;
}

// Whether a regression that comes with undoing a case only gives back what its culprit had gained.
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

class Reconciler {
 public:
  Reconciler(const tasks::EventContext& context, Case& c)
      : context_(context),
        store_(context.store),
        c_(c),
        entry_template_(entry_for_case(context.store, c)) {}

  Reconciliation run() {
    for (const Signal& signal : c_.signals) {
      if (is_own(c_, signal) && signal.rerun) load_change(signal);
    }
    if (start_revert_tests()) return Reconciliation::Waiting;
    c_.revert_tests.clear();

    std::vector<Signal> new_signals;
    for (const SeriesChange& change : changes_) {
      if (change.known) {
        confirm_known(*change.known);
      } else if (!book_fixes(change)) {
        new_signals.push_back(change.signal);
      }
    }
    update_fixed_cases();
    drop_side_effects_of_revert(new_signals);
    if (!new_signals.empty()) merge_into_earlier_case(new_signals);
    if (new_signals.empty() && !changes_.empty()) return absorb();
    book_own_steps(store_, c_);
    return Reconciliation::NewChange;
  }

 private:
  Case& other(Id id) {
    const auto known = others_.find(id);
    return known != others_.end() ? known->second : others_[id] = store::cases::get(store_, id);
  }

  // A fix check may have measured a fix before any bisection named its commit, so an entry without
  // a cause is matched by position and size.
  bool is_same_entry(const LedgerEntry& entry, const SeriesChange& change) const {
    if (!entry.cause.empty()) return entry.cause == entry_template_.cause;
    return entry.kind == StepKind::Fix && entry.position >= c_.base.position &&
           !change.signal.worse && entry.case_id != 0 &&
           is_same_size(entry.factor, change.factor(), change.signal.threshold);
  }

  bool comes_before(const LedgerEntry& entry) const {
    if (!entry.on_branch) return true;
    // A fix check's entry includes all steps up to its nightly.
    const bool checked = entry.kind == StepKind::Fix && entry.cause.empty();
    return checked ? entry.position < entry_template_.position
                   : entry.position <= entry_template_.position;
  }

  void load_change(const Signal& signal) {
    const std::optional<store::StoredSeries> stored =
        store::series::find(store_, signal.series.key);
    SeriesChange& change = changes_.emplace_back(SeriesChange{signal});
    if (!stored) return;
    change.series = stored->id;
    change.entries = store::ledger::of_series(store_, stored->id);
    for (const LedgerEntry& entry : change.entries) {
      if (is_same_entry(entry, change)) change.known = entry;
      if (entry.case_id != 0 && entry.case_id != c_.id) change.balances[entry.case_id] = entry;
    }
    std::erase_if(change.balances, [&](const auto& pair) {
      const LedgerEntry& balance = pair.second;
      if (!balance.is_outstanding() || !is_ratio(balance.remains) || !comes_before(balance))
        return true;
      // A dependency that gets faster does not fix a regression that a commit caused.
      return entry_template_.kind == StepKind::Dependency &&
             !has_verdict(other(balance.case_id), BisectVerdict::Dependency);
    });
    if (change.known || signal.worse || !is_ratio(change.factor())) return;
    std::vector<OpenRegression> regressions;
    regressions.reserve(change.balances.size());
    for (const auto& [id, balance] : change.balances)
      regressions.push_back(open_regression(balance, signal));
    change.credit =
        credit_gain({1 / change.factor(), signal.threshold, undecided_gains(change)}, regressions);
  }

  static double undecided_gains(const SeriesChange& change) {
    double gained = 1;
    for (const LedgerEntry& entry : change.entries) {
      const auto is_earlier = [&](const auto& pair) { return pair.second.id < entry.id; };
      if (entry.kind == StepKind::Fix && entry.case_id == 0 &&
          std::ranges::all_of(change.balances, is_earlier)) {
        gained /= entry.factor;
      }
    }
    return gained;
  }

  OpenRegression open_regression(const LedgerEntry& balance, const Signal& gain) {
    Case& earlier = other(balance.case_id);
    const Signal* own = own_signal(earlier, gain.series.key);
    OpenRegression regression{.case_id = earlier.id,
                              .remains = balance.remains,
                              .link = link_between(c_, earlier),
                              .waived = earlier.state == CaseState::Noise ||
                                        (own != nullptr && is_waived(earlier, *own))};
    const auto test = std::ranges::find(c_.revert_tests, earlier.id, &RevertTest::case_id);
    if (test == c_.revert_tests.end()) {
      regression.testable = c_.state == CaseState::Explaining && c_.change &&
                            without_culprit(earlier, bracketing_revisions(c_).after);
    } else if (own != nullptr) {
      regression.tested = measured_remains(*own, row_for(test->rows, gain.series.key));
    }
    return regression;
  }

  bool start_revert_tests() {
    std::map<Id, std::vector<SeriesThreshold>> wanted;
    for (const SeriesChange& change : changes_) {
      for (const Id id : change.credit.to_test) wanted[id];
    }
    for (auto& [id, targets] : wanted) {
      for (const SeriesChange& change : changes_) {
        const Signal& signal = change.signal;
        if (change.balances.contains(id)) targets.push_back({signal.series, signal.threshold});
      }
      const Revision& after = bracketing_revisions(c_).after;
      const CompareRequest request{without_culprit(other(id), after).value(), after, {targets}};
      c_.revert_tests.push_back({id, start_task(context_, c_, request, targets)});
      add_to_timeline(context_, c_,
                      fmt::format("it may fix case {}; measuring with that culprit reverted", id));
    }
    return !wanted.empty();
  }

  void confirm_known(LedgerEntry entry) {
    if (!entry.on_branch || entry.cause.empty()) {
      entry.cause = entry_template_.cause;
      entry.nightly = entry_template_.nightly;
      entry.position = entry_template_.position;
      store::ledger::save(store_, entry);
    }
    if (!reason_.empty()) return;
    reason_ = entry.case_id == 0 ? "the ledger has this step already"
              : entry.kind == StepKind::Fix
                  ? fmt::format("it is the fix of case {}", entry.case_id)
                  : fmt::format("its culprit is that of case {}", entry.case_id);
  }

  // Books the fixes that an improvement is credited with. Returns whether it fixed anything.
  bool book_fixes(const SeriesChange& change) {
    LedgerEntry rest = entry_template_;
    rest.series = change.series;
    rest.factor = change.factor();
    std::vector<LedgerEntry> fixes;
    for (const auto& [id, exact] : change.credit.remains) {
      const LedgerEntry& balance = change.balances.at(id);
      Signal* own = own_signal(other(id), change.signal.series.key);
      if (own == nullptr) continue;
      LedgerEntry& fix = fixes.emplace_back(
          make_fix_entry(balance, entry_template_, remains_or_fixed(*own, exact)));
      if (needs_fix_check(*own, balance.remains, fix.remains)) {
        fix.due_from = std::max(fix.due_from, c_.affected.position);
      }
      rest.factor /= fix.factor;
      own->fix = change.signal.rerun;
      fixed_.insert(id);
    }
    if (fixes.empty() && !change.credit.undecided) return false;
    // The factors of the entries must multiply to the step that was measured.
    if (fixes.empty() || 1 / rest.factor > 1 + change.signal.threshold) {
      rest.kind = change.credit.undecided ? StepKind::Fix : StepKind::Improvement;
      store::ledger::add(store_, rest);
    } else {
      fixes.back().factor *= rest.factor;
    }
    for (const LedgerEntry& fix : fixes) store::ledger::add(store_, fix);
    if (fixes.empty()) reason_ = "it fixes one of several regressions, and nothing tells which";
    return true;
  }

  void update_fixed_cases() {
    // A regression in published builds is fixed by a published build, so name the version.
    Fix fix{own_version_step(c_) != nullptr ? own_version_step(c_)->after
                                            : bracketing_revisions(c_).after};
    if (has_single_culprit(c_) && c_.culprit->repository.empty())
      fix.commit = c_.culprit->commits[0];
    for (const Id id : fixed_) {
      apply_fix(context_, other(id), fix);
      reason_ = fmt::format("it is the fix of case {}", id);
    }
  }

  // The cases that this commit reverts or fixes, on any testbed, and whether it is a revert.
  std::map<Id, bool> undone_cases() {
    std::map<Id, bool> undone;
    for (const LedgerEntry& entry : store::ledger::of_cause(store_, entry_template_.cause)) {
      if (entry.kind != StepKind::Fix || entry.case_id == 0) continue;
      undone[entry.case_id] =
          link_between(c_, other(entry.case_id)) > OpenRegression::Link::SharedFiles;
    }
    if (!c_.change || !c_.change->reverted) return undone;
    for (const LedgerEntry& entry : store::ledger::of_cause(store_, c_.change->reverted->sha)) {
      if (entry.kind == StepKind::Regression && entry.case_id != 0) undone[entry.case_id] = true;
    }
    return undone;
  }

  // Someone who undoes a regression gets no issue for the side effects of undoing it.
  void drop_side_effects_of_revert(std::vector<Signal>& new_signals) {
    const std::map<Id, bool> undone = undone_cases();
    if (undone.empty()) return;
    if (reason_.empty()) reason_ = fmt::format("it undoes case {}", undone.begin()->first);
    std::set<SeriesKey> given_back;
    std::erase_if(new_signals, [&](const Signal& signal) {
      const auto explains = [&](const auto& pair) {
        return gives_back_a_gain(other(pair.first), signal, pair.second);
      };
      if (signal.worse && std::ranges::none_of(undone, explains)) return false;
      book_signal(store_, entry_template_, 0, signal);
      if (signal.worse) given_back.insert(signal.series.key);
      return true;
    });
    if (new_signals.empty()) return;
    std::erase_if(c_.signals,
                  [&](const Signal& signal) { return given_back.contains(signal.series.key); });
  }

  // Moves `new_signals` to an earlier case that has the same cause, or had it at an earlier
  // landing.
  void merge_into_earlier_case(std::vector<Signal>& new_signals) {
    for (const LedgerEntry& entry : store::ledger::of_cause(store_, entry_template_.cause)) {
      if (entry.kind == StepKind::Fix || entry.case_id == 0 || entry.case_id == c_.id) continue;
      join(other(entry.case_id), std::exchange(new_signals, {}));
      reason_ = fmt::format("its culprit is that of case {}", entry.case_id);
      return;
    }
    if (c_.filed) return;
    if (std::optional<Case> earlier = earlier_landing(context_, c_, new_signals)) {
      take_new_landing(context_, *earlier, c_, std::exchange(new_signals, {}));
      reason_ = fmt::format("it is the return of case {}", earlier->id);
    }
  }

  void join(Case& known, std::vector<Signal> signals) {
    std::set<SeriesKey> added;
    for (Signal& signal : signals) {
      book_signal(store_, entry_template_, known.id, signal);
      added.insert(signal.series.key);
      if (!is_own(known, signal)) signal.commit.clear();  // `known` is about an earlier landing.
    }
    std::erase_if(known.signals,
                  [&](const Signal& signal) { return added.contains(signal.series.key); });
    known.signals.insert(known.signals.end(), signals.begin(), signals.end());
    const std::string text = fmt::format("case {} found the same {} on {}, and adds {}", c_.id,
                                         known.culprit ? "culprit" : "cause", c_.testbed,
                                         pluralize(signals.size(), "signal"));
    if (known.state == CaseState::Open && !known.filed) return open_case(context_, known, text);
    apply_ledger_state(context_, known, text);
  }

  Reconciliation absorb() {
    const auto is_unexplained_harm = [&](const Signal& signal) {
      return c_.culprit && signal.worse && signal.cause == SignalCause::Unexplained;
    };
    if (std::ranges::none_of(c_.signals, is_unexplained_harm)) {
      dismiss(context_, c_, Dismissal::Joined, reason_);
      return Reconciliation::BookedElsewhere;
    }
    c_.culprit.reset();
    c_.change.reset();
    c_.bisection->version_steps.clear();
    open_case(context_, c_, reason_ + ", which does not explain all of it");
    return Reconciliation::BookedElsewhere;
  }

  const tasks::EventContext& context_;
  store::Store& store_;
  Case& c_;
  const LedgerEntry entry_template_;
  std::vector<SeriesChange> changes_;
  std::map<Id, Case> others_;
  std::set<Id> fixed_;
  std::string reason_;  // Why the case is dismissed, if it is.
};

}  // namespace

Reconciliation reconcile_with_ledger(const tasks::EventContext& context, Case& c) {
  return Reconciler(context, c).run();
}

void end_revert_test(const tasks::EventContext& context, Case& c, const Task& task) {
  const auto test = std::ranges::find(c.revert_tests, task.id, &RevertTest::task);
  test->task = 0;
  if (task.answer) test->rows = std::get<CompareAnswer>(*task.answer).rows;
  store::cases::save(context.store, c);
}

std::optional<Revision> without_culprit(const Case& c, const Revision& revision) {
  if (!has_single_culprit(c) || !c.culprit->repository.empty() || is_published(revision)) return {};
  // If the person was mistaken, reverting the commit would change nothing, and so look like a fix.
  if (!c.culprit->named_by.empty()) return {};
  Revision reverted = revision;
  reverted.revert = c.culprit->commits.front().sha;
  return reverted;
}

}  // namespace perfsheriff::cases

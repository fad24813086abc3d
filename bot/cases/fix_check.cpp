#include "bot/cases/fix_check.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/reconcile.h"
#include "bot/cases/triage.h"
#include "bot/model/case.h"
#include "bot/model/derived_series.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/error.h"

namespace perfsheriff::cases {
namespace {

using EntryFilter = std::function<bool(const LedgerEntry&)>;

double product_of(std::span<const LedgerEntry> entries, const EntryFilter& counts) {
  double product = 1;
  for (const LedgerEntry& entry : entries) {
    if (entry.on_branch && is_ratio(entry.factor) && counts(entry)) product *= entry.factor;
  }
  return product;
}

// Whether the nightly is better than the ledger predicts by half of what remains, on a log scale.
bool looks_fixed(store::Store& store, const LedgerEntry& balance, const Nightly& nightly) {
  const std::vector<Point> tonight =
      store::series::points(store, balance.series, {nightly.position, nightly.position});
  if (tonight.empty() || !tonight.back().value) return false;
  const std::vector<Point> anchor =
      store::series::points(store, balance.series, {.to = balance.anchor, .count = 1});
  if (anchor.empty() || !anchor[0].value) return true;
  const Better better = store::series::find_by_id(store, balance.series).value().series.better;
  const double observed = harm_factor(better, *anchor[0].value, *tonight.back().value);
  // A harness may report a failure as a zero or negative value.
  if (*anchor[0].value > 0 && *tonight.back().value <= 0) return false;
  if (!is_ratio(balance.remains)) return std::isfinite(observed);
  const double expected =
      product_of(store::ledger::of_series(store, balance.series), [&](const LedgerEntry& entry) {
        return entry.position > anchor[0].position && entry.position <= nightly.position;
      });
  return observed / expected < 1 / std::sqrt(balance.remains);
}

// The combined factor of other code changes since the case's last unaffected build.
double other_changes_since(store::Store& store, const Case& c, Id series,
                           const EntryFilter& is_included) {
  const std::vector<LedgerEntry> entries = store::ledger::of_series(store, series);
  std::int64_t since = c.base.position;
  // A named culprit's last unaffected build may be the base itself, and not its parent.
  const bool from_base =
      c.culprit && !c.culprit->named_by.empty() && c.culprit->before == c.base.revision;
  for (const LedgerEntry& entry : entries) {
    const bool landing = entry.case_id == c.id && entry.kind == StepKind::Regression;
    if (landing && entry.on_branch && !entry.cause.empty() && !from_base) since = entry.position;
  }
  return product_of(entries, [&](const LedgerEntry& entry) {
    return entry.case_id != c.id && entry.position > since && entry.kind != StepKind::Machine &&
           entry.kind != StepKind::Dependency && is_included(entry);
  });
}

double other_changes_up_to(store::Store& store, const Case& c, Id series, const Nightly& nightly) {
  return other_changes_since(store, c, series, [&](const LedgerEntry& entry) {
    return entry.position <= nightly.position;
  });
}

bool has_comparable_baseline(const Case& c, const Revision& revision) {
  return is_same_kind(last_unaffected(c, revision), revision);
}

// A fix check cannot measure a dependency's regression. Both builds would get today's dependency,
// and would agree whether or not it is still slow.
bool is_from_a_dependency(store::Store& store, const LedgerEntry& balance) {
  return std::ranges::any_of(
      store::ledger::of_series(store, balance.series), [&](const auto& entry) {
        return entry.case_id == balance.case_id && entry.kind == StepKind::Dependency;
      });
}

// Records that the balance has been checked at this nightly, so that it is no longer due.
void clear_due_check(store::Store& store, LedgerEntry balance, const Nightly& nightly,
                     bool move_anchor) {
  if (balance.due_from <= nightly.position) balance.due_from = 0;
  balance.examined = std::max(balance.examined, nightly.position);
  if (move_anchor && is_ratio(balance.remains)) balance.anchor = nightly.position;
  store::ledger::save(store, balance);
}

void start_check_task(const tasks::EventContext& context, Case& c, FixCheck::Stage stage,
                      const Request& request, std::span<const SeriesThreshold> targets) {
  const std::string& testbed = c.check->testbed;
  c.check->stage = stage;
  c.check->task =
      start_task(context, c,
                 {.testbed = testbed,
                  .budget = context.config.bisect.budget,
                  .cells = tasks::narrow_to(tasks::all_cells_on(context.config, testbed), targets),
                  .request = request});
  store::cases::save(context.store, c);
}

void begin_check(const tasks::EventContext& context, Case c, const std::string& testbed,
                 const Nightly& nightly, std::span<const LedgerEntry> due) {
  if (c.check || c.state < CaseState::Open) return;
  const bool pointless = c.state == CaseState::Noise ||
                         (c.state == CaseState::Dismissed && !c.duplicate_of) ||
                         !has_comparable_baseline(c, nightly.revision);
  const std::vector<SuiteCell> cells = tasks::all_cells_on(context.config, testbed);
  FixCheck check{.testbed = testbed, .nightly = nightly};
  std::vector<SeriesThreshold> targets;
  for (const LedgerEntry& balance : due) {
    const SeriesKey key =
        store::series::find_by_id(context.store, balance.series).value().series.key;
    const Signal* signal = own_signal(c, key);
    const auto runs_it = [&](const SuiteCell& suite_cell) {
      return is_same_cell(key, suite_cell.workload);
    };
    if (pointless || signal == nullptr || is_from_a_dependency(context.store, balance)) {
      clear_due_check(context.store, balance, nightly, true);
    } else if (std::ranges::any_of(cells, runs_it)) {
      targets.push_back({signal->series, signal->threshold});
      check.compared.push_back({.series = signal->series});
    }
  }
  if (targets.empty()) return;
  c.check = std::move(check);
  start_check_task(
      context, c, FixCheck::Stage::Compare,
      CompareRequest{last_unaffected(c, nightly.revision), nightly.revision, {targets}}, targets);
}

// What a fix check has found for one series.
struct SeriesCheck {
  const Signal* signal = nullptr;
  LedgerEntry balance;
  double other_changes = 1;
  std::optional<double> remains;

  bool is_better() const {
    if (!remains || *remains >= balance.remains) return false;
    return *remains == 1 || !is_same_size(balance.remains, *remains, signal->threshold);
  }
};

std::vector<SeriesCheck> evaluate_check(store::Store& store, Case& c) {
  const FixCheck& check = *c.check;
  std::vector<SeriesCheck> results;
  for (const Comparison& row : check.compared) {
    const SeriesKey& key = row.series.key;
    const Id series = store::series::find(store, key).value().id;
    const std::optional<LedgerEntry> balance = store::ledger::balance(store, c.id, series);
    const Signal* signal = own_signal(c, key);
    if (!balance || signal == nullptr) continue;
    SeriesCheck& result = results.emplace_back(SeriesCheck{signal, *balance});
    // Skip the series if the ledger has gained a later step while the check ran.
    if (balance->on_branch && balance->position > check.nightly.position) continue;
    result.other_changes = other_changes_up_to(store, c, series, check.nightly);
    result.remains = measured_remains(*signal, row_for(check.reverted, key));
    if (!result.remains) result.remains = measured_remains(*signal, &row, result.other_changes);
  }
  return results;
}

template <class Predicate>
std::vector<SeriesThreshold> targets_where(std::span<const SeriesCheck> results,
                                           Predicate selects) {
  std::vector<SeriesThreshold> targets;
  for (const SeriesCheck& result : results) {
    if (selects(result)) targets.push_back({result.signal->series, result.signal->threshold});
  }
  return targets;
}

bool begin_revert_stage(const tasks::EventContext& context, Case& c,
                        std::span<const SeriesCheck> results) {
  const std::vector<SeriesThreshold> targets =
      targets_where(results, [](const SeriesCheck& result) {
        return is_ratio(result.balance.remains) && result.other_changes != 1;
      });
  const Revision& nightly = c.check->nightly.revision;
  const std::optional<Revision> reverted = without_culprit(c, nightly);
  if (targets.empty() || !reverted) return false;
  start_check_task(context, c, FixCheck::Stage::Revert,
                   CompareRequest{*reverted, nightly, {targets}}, targets);
  return true;
}

// Bisects for the fixing commit between the nightly and the one before it, if that earlier one
// still had the regression.
bool begin_search_stage(const tasks::EventContext& context, Case& c,
                        std::span<const SeriesCheck> results) {
  const auto first = std::ranges::find_if(results, &SeriesCheck::is_better);
  if (first == results.end() || !first->balance.on_branch) return false;
  const Nightly& nightly = c.check->nightly;
  const std::vector<Point> earlier = store::series::points(
      context.store, first->balance.series,
      {.from = first->balance.position, .to = nightly.position - 1, .count = 1});
  if (earlier.empty()) return false;
  const std::vector<SeriesThreshold> targets =
      targets_where(results, std::mem_fn(&SeriesCheck::is_better));
  start_check_task(
      context, c, FixCheck::Stage::Search,
      BisectRequest{.good = store::nightlies::get(context.store, earlier[0].nightly).revision,
                    .bad = nightly.revision,
                    .filter = {targets},
                    .confidence = context.config.bisect.confidence,
                    .expects_fix = true},
      targets);
  return true;
}

std::optional<Commit> fixing_commit(const Task& task, std::span<const SeriesCheck> results) {
  const auto* bisection = task.answer ? std::get_if<Bisection>(&*task.answer) : nullptr;
  if (bisection == nullptr) return std::nullopt;
  std::vector<Culprit> found = bisection->culprits;
  std::erase_if(found, [&](const Culprit& culprit) {
    return std::ranges::none_of(results, [&](const SeriesCheck& result) {
      const Comparison* effect = row_for(culprit.effects, result.signal->series.key);
      return result.is_better() && effect != nullptr && harm_factor(*effect) < 1 &&
             is_ratio(harm_factor(*effect)) == is_ratio(result.balance.remains);
    });
  });
  if (found.size() != 1 || found[0].commits.size() != 1 || !found[0].repository.empty()) return {};
  return found[0].commits[0];
}

// Whether a figure of the whole run, such as peak memory, looks fixed in the history but cannot be
// compared. That happens if the two builds have different benchmarks, and the suite cannot filter.
bool is_unmeasurable(store::Store& store, const Case& c, const FixCheck& check,
                     const Signal& signal) {
  const Comparison* row = row_for(check.compared, signal.series.key);
  if (!usage_of(signal.series.key) || row == nullptr || row->verdict != Verdict::Incomparable) {
    return false;
  }
  std::vector<Point> since =
      store::series::points(store, store::series::find(store, signal.series.key).value().id,
                            {.from = c.affected.position, .to = check.nightly.position});
  std::erase_if(since, [](const Point& point) { return !point.value; });
  if (since.empty()) return false;
  // The threshold is a share of the lower level.
  const auto [low, high] = std::minmax(*since.front().value, *since.back().value);
  return analysis::passes(analysis::relative_move(low, high), signal.threshold);
}

// Takes a person's word for a fix, if no run can test any regression that is left on the testbed.
void accept_unmeasurable_claim(const tasks::EventContext& context, Case& c, const FixCheck& check) {
  if (!c.claim || c.claim->stage != FixClaim::Stage::Checking) return;
  std::vector<Signal> left;
  for (const Signal& signal : own_regressions(c)) {
    if (signal.series.key.testbed != check.testbed || !still_stands(c, signal)) continue;
    if (!is_unmeasurable(context.store, c, check, signal)) return;
    left.push_back(signal);
  }
  if (left.empty()) return;
  accept_in_part(context, c, std::string(c.claim->who),
                 "closed as completed, which cannot be measured: the benchmarks have changed, and "
                 "the suite cannot run only those that it had before",
                 left);
}

void end_check(const tasks::EventContext& context, Case& c, std::span<const SeriesCheck> results,
               const Task& task) {
  const Nightly nightly = std::exchange(c.check, std::nullopt)->nightly;
  const Fix fix{nightly.revision, fixing_commit(task, results)};
  const LedgerEntry found{.cause = fix.commit ? fix.commit->sha : "",
                          .nightly = nightly.id,
                          .position = nightly.position};
  const auto is_measured = [](const SeriesCheck& result) { return result.remains.has_value(); };
  if (task.state == TaskState::Failed && std::ranges::none_of(results, is_measured)) {
    for (SeriesCheck result : results) {
      result.balance.due_from = nightly.position + 1;
      store::ledger::save(context.store, result.balance);
    }
    return add_to_timeline(
        context, c,
        "its fix check failed, and is repeated at the next nightly: " + task.failure.message);
  }
  bool progress = false;
  for (SeriesCheck result : results) {
    // What the issue last said was left. It is below the balance if a fix was force-pushed away.
    const double shown =
        c.state == CaseState::Fixed ? 1 : result.signal->remains.value_or(result.balance.remains);
    const bool measured = result.remains.has_value();
    if (!measured) result.remains = shown;
    if (result.is_better()) {
      store::ledger::add(context.store, make_fix_entry(result.balance, found, *result.remains));
      result.balance = store::ledger::balance(context.store, c.id, result.balance.series).value();
      if (*result.remains < shown) own_signal(c, result.signal->series.key)->fix.reset();
      progress |= *result.remains < shown;
    }
    clear_due_check(context.store, result.balance, nightly, measured || task.answer.has_value());
  }
  if (progress) return apply_fix(context, c, fix);
  const std::string reason = fmt::format("measured again at {}", label_of(nightly.revision));
  // An open case is not closed here, because a person may have reopened it although it is fixed.
  // A case with duplicates may be waiting only for them.
  if (is_closed(c) || !c.duplicates.empty()) return apply_ledger_state(context, c, reason);
  refresh_balances(context.store, c);
  add_to_timeline(context, c, reason + ": no more of it is fixed");
}

}  // namespace

const Comparison* row_for(std::span<const Comparison> rows, const SeriesKey& key) {
  const auto row =
      std::ranges::find_if(rows, [&](const auto& one) { return one.series.key == key; });
  return row == rows.end() ? nullptr : &*row;
}

std::optional<double> measured_remains(const Signal& regression, const Comparison* row,
                                       double other_changes) {
  if (row == nullptr || row->status_after != Status::Ok || !row->before || !row->after) return {};
  if (*row->before > 0 && *row->after <= 0) return {};  // A harness's way to report a failure.
  // A benchmark that failed or vanished works again. If it is slower now, that is another case.
  const std::optional<Comparison>& was = regression.rerun;
  if (was && !was->after && was->status_after != Status::Timeout) return 1;
  const Verdict verdict = row->verdict;
  if (verdict != Verdict::Unchanged && verdict != Verdict::Improved &&
      verdict != Verdict::Regressed) {
    return {};
  }
  const double factor = harm_factor(*row);
  if (is_ratio(factor)) return remains_or_fixed(regression, factor / other_changes);
  return verdict == Verdict::Regressed ? std::nullopt : std::optional(1.0);
}

bool can_be_measured(store::Store& store, const Case& c, const Revision& revision) {
  const auto is_measurable = [&](const LedgerEntry& balance) {
    return balance.is_outstanding() && !is_from_a_dependency(store, balance);
  };
  return std::ranges::any_of(tracked_cases(c), [&](Id id) {
    return has_comparable_baseline(store::cases::get(store, id), revision) &&
           std::ranges::any_of(store::ledger::balances(store, id), is_measurable);
  });
}

void apply_fix(const tasks::EventContext& context, Case& c, const Fix& fix) {
  c.fix = fix;
  const bool fully_fixed = refresh_balances(context.store, c) == CaseState::Fixed;
  apply_ledger_state(
      context, c,
      fmt::format("{} {}{}", label_of(fix.revision),
                  fully_fixed ? "no longer has the regression" : "has a part of it fixed",
                  fix.commit ? ", since " + short_sha(fix.commit->sha) : ""));
}

void look_for_fixes(const tasks::EventContext& context, const std::string& testbed,
                    const std::set<Id>& busy) {
  const std::optional<Nightly> nightly = store::nightlies::last_measured(context.store, testbed);
  if (!nightly) return;
  std::map<Id, std::vector<LedgerEntry>> due;
  for (LedgerEntry& balance :
       store::ledger::unexamined(context.store, testbed, nightly->position)) {
    if (busy.contains(balance.series)) continue;
    if (balance.on_branch && balance.position > nightly->position) continue;
    if (balance.examined < nightly->position) {
      if (balance.due_from == 0 && looks_fixed(context.store, balance, *nightly)) {
        balance.due_from = nightly->position;
      }
      balance.examined = nightly->position;
      store::ledger::save(context.store, balance);
    }
    if (balance.due_from != 0 && balance.due_from <= nightly->position) {
      due[balance.case_id].push_back(balance);
    }
  }
  for (const auto& [id, balances] : due) {
    begin_check(context, store::cases::get(context.store, id), testbed, *nightly, balances);
  }
}

void continue_fix_check(const tasks::EventContext& context, Case& c, const Task& task) {
  FixCheck& check = *c.check;
  const FixCheck::Stage stage = check.stage;
  if (!store::nightlies::get(context.store, check.nightly.id).on_branch) {
    c.check.reset();  // The check stays due, and will run on the new history.
    return store::cases::save(context.store, c);
  }
  if (const auto* answer = task.answer ? std::get_if<CompareAnswer>(&*task.answer) : nullptr) {
    (stage == FixCheck::Stage::Compare ? check.compared : check.reverted) = answer->rows;
  }
  const std::vector<SeriesCheck> results = evaluate_check(context.store, c);
  if (task.state != TaskState::Cancelled) {
    if (stage < FixCheck::Stage::Revert && begin_revert_stage(context, c, results)) return;
    if (stage < FixCheck::Stage::Search && begin_search_stage(context, c, results)) return;
  }
  const FixCheck ended = check;
  end_check(context, c, results, task);
  if (task.answer) accept_unmeasurable_claim(context, c, ended);
}

std::string testbed_to_verify(const Case& c) {
  for (const Signal& signal : own_regressions(c)) {
    if (still_stands(c, signal)) return signal.series.key.testbed;
  }
  return c.testbed;
}

CompareRequest verify_request(const Case& c, const Revision& revision, const std::string& testbed) {
  CompareRequest request{last_unaffected(c, revision), revision};
  if (!has_comparable_baseline(c, revision)) {
    throw bad_input(
        "a published build is never compared with a compiled one, and the last unaffected build is "
        "{}. Name {} to verify",
        label_of(request.before), is_published(revision) ? "a commit" : "a later version");
  }
  for (const Signal& signal : own_regressions(c)) {
    const bool counts = c.state != CaseState::Open || !is_waived(c, signal);
    if (counts && signal.series.key.testbed == testbed) {
      request.filter.targets.push_back({signal.series, signal.threshold});
    }
  }
  return request;
}

bool shows_fix(const tasks::EventContext& context, Case& c, std::span<const Comparison> rows,
               const std::function<bool(const Nightly&)>& build_contains) {
  const auto is_in_build = [&](const LedgerEntry& entry) {
    return build_contains(store::nightlies::get(context.store, entry.nightly));
  };
  return !rows.empty() && std::ranges::all_of(rows, [&](const Comparison& row) {
    const Signal* signal = own_signal(c, row.series.key);
    const std::optional<store::StoredSeries> stored =
        store::series::find(context.store, row.series.key);
    if (signal == nullptr || !signal->worse || !stored) return false;
    double other_changes = other_changes_since(context.store, c, stored->id, is_in_build);
    // The old commit is built with today's dependency too, so a fix must beat it by that factor.
    if (has_verdict(c, BisectVerdict::Dependency) && is_ratio(harm_factor(*signal->rerun))) {
      other_changes /= harm_factor(*signal->rerun);
    }
    return measured_remains(*signal, &row, other_changes) == 1.0;
  });
}

void book_verified_fix(const tasks::EventContext& context, Case& c, const Revision& revision,
                       std::span<const Comparison> rows) {
  stop_work_on(context, c);
  book_own_steps(context.store, c);
  const Nightly newest = store::nightlies::latest(context.store, 1).at(0);
  for (const Comparison& row : rows) {
    const Id series = store::series::find(context.store, row.series.key).value().id;
    const std::optional<LedgerEntry> balance = store::ledger::balance(context.store, c.id, series);
    if (!balance || !balance->is_outstanding()) continue;
    store::ledger::add(
        context.store,
        make_fix_entry(*balance, {.nightly = newest.id, .position = newest.position}, 1));
  }
  // The same build may have fixed its duplicates, which have their own measurements.
  for (const Duplicate& duplicate : c.duplicates)
    store::ledger::require_check(context.store, duplicate.source.id, newest.position);
  c.fix = Fix{revision};
  const CaseState state = refresh_balances(context.store, c);
  const std::string reason =
      fmt::format("{} no longer has the regression{}", label_of(revision),
                  state == CaseState::Fixed ? "" : " on " + rows.front().series.key.testbed);
  // A duplicate's issue stays closed, and the issue that tracks it is updated.
  if (c.duplicate_of) return add_to_timeline(context, c, reason);
  if (state != CaseState::Open) c.claim.reset();
  move_to(context, c, state, reason);
}

}  // namespace perfsheriff::cases

#include "bot/cases/fix_check.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "bot/cases/attribution.h"
#include "bot/cases/booking.h"
#include "bot/cases/life.h"
#include "bot/domain/version_steps.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/tasks/benches.h"
#include "core/base/error.h"

namespace perfsheriff {
namespace {

using EntryFilter = std::function<bool(const LedgerEntry&)>;

double product_of(std::span<const LedgerEntry> entries, const EntryFilter& counts) {
  double product = 1;
  for (const LedgerEntry& entry : entries) {
    if (entry.on_branch && is_ratio(entry.factor) && counts(entry)) product *= entry.factor;
  }
  return product;
}

// Whether the nightly is better than the ledger accounts for, by half of what remains.
bool looks_fixed(Store& store, const LedgerEntry& balance, const Nightly& nightly) {
  const std::vector<Point> tonight =
      series::points(store, balance.series, {nightly.position, nightly.position});
  if (tonight.empty() || !tonight.back().value) return false;
  const std::vector<Point> anchor =
      series::points(store, balance.series, {.to = balance.anchor, .count = 1});
  if (anchor.empty() || !anchor[0].value) return true;
  const Better better = series::numbered(store, balance.series).value().series.better;
  const double observed = harm_factor(better, *anchor[0].value, *tonight.back().value);
  // A harness may say "broken" with a zero or a negative value.
  if (*anchor[0].value > 0 && *tonight.back().value <= 0) return false;
  if (!is_ratio(balance.remains)) return std::isfinite(observed);
  const double expected =
      product_of(ledger::of_series(store, balance.series), [&](const LedgerEntry& entry) {
        return entry.position > anchor[0].position && entry.position <= nightly.position;
      });
  return observed / expected < 1 / std::sqrt(balance.remains);
}

// The factor of the code changes that came after the case's last unaffected build, less its own.
double others_since(Store& store, const Case& c, Id series, const EntryFilter& is_included) {
  const std::vector<LedgerEntry> entries = ledger::of_series(store, series);
  std::int64_t since = c.base.position;
  for (const LedgerEntry& entry : entries) {
    const bool landing = entry.case_id == c.id && entry.kind == StepKind::Regression;
    if (landing && entry.on_branch && !entry.cause.empty()) since = entry.position;
  }
  return product_of(entries, [&](const LedgerEntry& entry) {
    return entry.case_id != c.id && entry.position > since && entry.kind != StepKind::Machine &&
           entry.kind != StepKind::Dependency && is_included(entry);
  });
}

double others_up_to(Store& store, const Case& c, Id series, const Nightly& nightly) {
  return others_since(store, c, series,
                      [&](const LedgerEntry& entry) { return entry.position <= nightly.position; });
}

bool can_be_verified(const Case& c, const Revision& revision) {
  return is_published(last_unaffected(c, revision)) == is_published(revision);
}

// Both builds would get today's dependency, and agree whether or not it is still slow.
bool is_from_a_dependency(Store& store, const LedgerEntry& balance) {
  return std::ranges::any_of(ledger::of_series(store, balance.series), [&](const auto& entry) {
    return entry.case_id == balance.case_id && entry.kind == StepKind::Dependency;
  });
}

void end_wait(Store& store, LedgerEntry balance, const Nightly& nightly, bool move_anchor) {
  if (balance.due_from <= nightly.position) balance.due_from = 0;
  balance.examined = std::max(balance.examined, nightly.position);
  if (move_anchor && is_ratio(balance.remains)) balance.anchor = nightly.position;
  ledger::save(store, balance);
}

void start_check_task(const Step& step, Case& c, FixCheck::Stage stage, const Request& request,
                      std::span<const Target> targets) {
  const std::string& testbed = c.check->testbed;
  c.check->stage = stage;
  c.check->task = start_task(step, c,
                             {.testbed = testbed,
                              .budget = step.config.bisect.budget,
                              .benches = narrow_to(every_bench_on(step.config, testbed), targets),
                              .request = request});
  cases::save(step.store, c);
}

void begin_check(const Step& step, Case c, const std::string& testbed, const Nightly& nightly,
                 std::span<const LedgerEntry> due) {
  if (c.check || c.state < CaseState::Open) return;
  const bool pointless = c.state == CaseState::Noise || c.state == CaseState::Dismissed ||
                         !can_be_verified(c, nightly.revision);
  const std::vector<Bench> benches = every_bench_on(step.config, testbed);
  FixCheck check{.testbed = testbed, .nightly = nightly};
  std::vector<Target> targets;
  for (const LedgerEntry& balance : due) {
    const SeriesKey key = series::numbered(step.store, balance.series).value().series.key;
    const Signal* signal = own_signal(c, key);
    const auto runs_it = [&](const Bench& bench) { return belongs_to(key, bench.workload); };
    if (pointless || signal == nullptr || is_from_a_dependency(step.store, balance)) {
      end_wait(step.store, balance, nightly, true);
    } else if (std::ranges::any_of(benches, runs_it)) {
      targets.push_back({signal->series, signal->threshold});
      check.levels.push_back({.series = signal->series});
    }
  }
  if (targets.empty()) return;
  c.check = std::move(check);
  start_check_task(
      step, c, FixCheck::Stage::Level,
      CompareRequest{last_unaffected(c, nightly.revision), nightly.revision, {targets}}, targets);
}

// What a check has found for one series.
struct Audit {
  const Signal* signal = nullptr;
  LedgerEntry balance;
  double others = 1;
  std::optional<double> remains;

  bool is_better() const {
    if (!remains || *remains >= balance.remains) return false;
    return *remains == 1 || !is_same_size(balance.remains, *remains, signal->threshold);
  }
};

std::vector<Audit> audits_of(Store& store, Case& c) {
  const FixCheck& check = *c.check;
  std::vector<Audit> audits;
  for (const Comparison& level : check.levels) {
    const SeriesKey& key = level.series.key;
    const Id series = series::find(store, key).value().id;
    const std::optional<LedgerEntry> balance = ledger::balance(store, c.id, series);
    const Signal* signal = own_signal(c, key);
    if (!balance || signal == nullptr) continue;
    Audit& audit = audits.emplace_back(Audit{signal, *balance});
    // The ledger may know of a later step by now.
    if (balance->on_branch && balance->position > check.nightly.position) continue;
    audit.others = others_up_to(store, c, series, check.nightly);
    audit.remains = measured_remains(*signal, row_for(check.reverted, key));
    if (!audit.remains) audit.remains = measured_remains(*signal, &level, audit.others);
  }
  return audits;
}

template <class Predicate>
std::vector<Target> targets_where(std::span<const Audit> audits, Predicate holds) {
  std::vector<Target> targets;
  for (const Audit& audit : audits) {
    if (holds(audit)) targets.push_back({audit.signal->series, audit.signal->threshold});
  }
  return targets;
}

bool begin_revert_stage(const Step& step, Case& c, std::span<const Audit> audits) {
  const std::vector<Target> targets = targets_where(audits, [](const Audit& audit) {
    return is_ratio(audit.balance.remains) && audit.others != 1;
  });
  const Revision& nightly = c.check->nightly.revision;
  const std::optional<Revision> reverted = without_culprit(c, nightly);
  if (targets.empty() || !reverted) return false;
  start_check_task(step, c, FixCheck::Stage::Revert, CompareRequest{*reverted, nightly, {targets}},
                   targets);
  return true;
}

// Between the nightly and the one before it, if that still had the regression.
bool begin_search_stage(const Step& step, Case& c, std::span<const Audit> audits) {
  const auto first = std::ranges::find_if(audits, &Audit::is_better);
  if (first == audits.end() || !first->balance.on_branch) return false;
  const Nightly& nightly = c.check->nightly;
  const std::vector<Point> earlier =
      series::points(step.store, first->balance.series,
                     {.from = first->balance.position, .to = nightly.position - 1, .count = 1});
  if (earlier.empty()) return false;
  const std::vector<Target> targets = targets_where(audits, std::mem_fn(&Audit::is_better));
  start_check_task(step, c, FixCheck::Stage::Search,
                   BisectRequest{.good = nightlies::get(step.store, earlier[0].nightly).revision,
                                 .bad = nightly.revision,
                                 .focus = {targets},
                                 .confidence = step.config.bisect.confidence,
                                 .seeks_repair = true},
                   targets);
  return true;
}

std::optional<Commit> fixing_commit(const Task& task, std::span<const Audit> audits) {
  const auto* bisection = task.answer ? std::get_if<Bisection>(&*task.answer) : nullptr;
  if (bisection == nullptr) return std::nullopt;
  std::vector<Culprit> found = bisection->culprits;
  std::erase_if(found, [&](const Culprit& culprit) {
    return std::ranges::none_of(audits, [&](const Audit& audit) {
      const Comparison* effect = row_for(culprit.effects, audit.signal->series.key);
      return audit.is_better() && effect != nullptr && harm_factor(*effect) < 1 &&
             is_ratio(harm_factor(*effect)) == is_ratio(audit.balance.remains);
    });
  });
  if (found.size() != 1 || found[0].commits.size() != 1 || !found[0].repository.empty()) return {};
  return found[0].commits[0];
}

void end_check(const Step& step, Case& c, std::span<const Audit> audits, const Task& task) {
  const Nightly nightly = std::exchange(c.check, std::nullopt)->nightly;
  const Fix fix{nightly.revision, fixing_commit(task, audits)};
  const LedgerEntry found{.cause = fix.commit ? fix.commit->sha : "",
                          .nightly = nightly.id,
                          .position = nightly.position};
  bool progress = false;
  for (Audit audit : audits) {
    // What the issue said last. It is less than the balance if a force-push put a fix in doubt.
    const double shown =
        c.state == CaseState::Fixed ? 1 : audit.signal->remains.value_or(audit.balance.remains);
    const bool measured = audit.remains.has_value();
    if (!measured) audit.remains = shown;
    if (audit.is_better()) {
      ledger::add(step.store, fix_of(audit.balance, found, *audit.remains));
      audit.balance = ledger::balance(step.store, c.id, audit.balance.series).value();
      if (*audit.remains < shown) own_signal(c, audit.signal->series.key)->fix.reset();
      progress |= *audit.remains < shown;
    }
    end_wait(step.store, audit.balance, nightly, measured || task.answer.has_value());
  }
  if (progress) return settle_fix(step, c, fix);
  const std::string news = fmt::format("measured again at {}", label_of(nightly.revision));
  // A person may have reopened a case of which nothing stands.
  if (is_closed(c)) return settle(step, c, news);
  read_ledger(step.store, c);
  note(step, c, news + ": no more of it is fixed");
}

}  // namespace

const Comparison* row_for(std::span<const Comparison> rows, const SeriesKey& key) {
  const auto row =
      std::ranges::find_if(rows, [&](const auto& one) { return one.series.key == key; });
  return row == rows.end() ? nullptr : &*row;
}

std::optional<double> measured_remains(const Signal& regression, const Comparison* row,
                                       double others) {
  if (row == nullptr || row->status_after != Status::Ok || !row->before || !row->after) return {};
  if (*row->before > 0 && *row->after <= 0) return {};  // A harness's way to say "broken".
  // One that failed or vanished works again. If it is slower now, that is another case.
  const std::optional<Comparison>& was = regression.rerun;
  if (was && !was->after && was->status_after != Status::Timeout) return 1;
  const Verdict verdict = row->verdict;
  if (verdict != Verdict::Unchanged && verdict != Verdict::Improved &&
      verdict != Verdict::Regressed) {
    return {};
  }
  const double factor = harm_factor(*row);
  if (is_ratio(factor)) return rounded_remains(regression, factor / others);
  return verdict == Verdict::Regressed ? std::nullopt : std::optional(1.0);
}

void settle_fix(const Step& step, Case& c, const Fix& fix) {
  c.fix = fix;
  const bool whole = read_ledger(step.store, c) == CaseState::Fixed;
  settle(step, c,
         fmt::format("{} {}{}", label_of(fix.revision),
                     whole ? "no longer has the regression" : "has a part of it fixed",
                     fix.commit ? ", since " + short_sha(fix.commit->sha) : ""));
}

void look_for_fixes(const Step& step, const std::string& testbed, const std::set<Id>& busy) {
  const std::optional<Nightly> nightly = nightlies::last_measured(step.store, testbed);
  if (!nightly) return;
  std::map<Id, std::vector<LedgerEntry>> due;
  for (LedgerEntry& balance : ledger::unexamined(step.store, testbed, nightly->position)) {
    if (busy.contains(balance.series)) continue;
    if (balance.on_branch && balance.position > nightly->position) continue;
    if (balance.examined < nightly->position) {
      if (balance.due_from == 0 && looks_fixed(step.store, balance, *nightly)) {
        balance.due_from = nightly->position;
      }
      balance.examined = nightly->position;
      ledger::save(step.store, balance);
    }
    if (balance.due_from != 0 && balance.due_from <= nightly->position) {
      due[balance.case_id].push_back(balance);
    }
  }
  for (const auto& [id, balances] : due) {
    begin_check(step, cases::get(step.store, id), testbed, *nightly, balances);
  }
}

void go_on_checking(const Step& step, Case& c, const Task& task) {
  FixCheck& check = *c.check;
  const FixCheck::Stage stage = check.stage;
  if (!nightlies::get(step.store, check.nightly.id).on_branch) {
    c.check.reset();  // It stays due, for the new history.
    return cases::save(step.store, c);
  }
  if (const auto* answer = task.answer ? std::get_if<CompareAnswer>(&*task.answer) : nullptr) {
    (stage == FixCheck::Stage::Level ? check.levels : check.reverted) = answer->rows;
  }
  const std::vector<Audit> audits = audits_of(step.store, c);
  if (task.state != TaskState::Cancelled) {
    if (stage < FixCheck::Stage::Revert && begin_revert_stage(step, c, audits)) return;
    if (stage < FixCheck::Stage::Search && begin_search_stage(step, c, audits)) return;
  }
  end_check(step, c, audits, task);
}

std::string testbed_to_verify(const Case& c) {
  for (const Signal& signal : own_regressions(c)) {
    if (signal.remains != 1.0 && !is_waived(c, signal)) return signal.series.key.testbed;
  }
  return c.testbed;
}

CompareRequest verify_request(const Case& c, const Revision& revision, const std::string& testbed) {
  CompareRequest request{last_unaffected(c, revision), revision};
  if (!can_be_verified(c, revision)) {
    throw bad_input(
        "a published build is never compared with a compiled one, and the last unaffected build is "
        "{}. Name {} to verify",
        label_of(request.before), is_published(revision) ? "a commit" : "a later version");
  }
  for (const Signal& signal : own_regressions(c)) {
    const bool counts = c.state != CaseState::Open || !is_waived(c, signal);
    if (counts && signal.series.key.testbed == testbed) {
      request.focus.targets.push_back({signal.series, signal.threshold});
    }
  }
  return request;
}

bool shows_fix(const Step& step, Case& c, std::span<const Comparison> rows,
               const std::function<bool(const Nightly&)>& holds) {
  const auto is_held = [&](const LedgerEntry& entry) {
    return holds(nightlies::get(step.store, entry.nightly));
  };
  return !rows.empty() && std::ranges::all_of(rows, [&](const Comparison& row) {
    const Signal* signal = own_signal(c, row.series.key);
    const std::optional<StoredSeries> stored = series::find(step.store, row.series.key);
    if (signal == nullptr || !signal->worse || !stored) return false;
    double others = others_since(step.store, c, stored->id, is_held);
    // The old commit is built with today's dependency too, so a fix must be faster by that much.
    if (has_verdict(c, BisectVerdict::Dependency) && is_ratio(harm_factor(*signal->rerun))) {
      others /= harm_factor(*signal->rerun);
    }
    return measured_remains(*signal, &row, others) == 1.0;
  });
}

void book_verified_fix(const Step& step, Case& c, const Revision& revision,
                       std::span<const Comparison> rows) {
  stop_work_on(step, c);
  book_own_steps(step.store, c);
  const Nightly newest = nightlies::latest(step.store, 1).at(0);
  for (const Comparison& row : rows) {
    const Id series = series::find(step.store, row.series.key).value().id;
    const std::optional<LedgerEntry> balance = ledger::balance(step.store, c.id, series);
    if (!balance || !balance->stands()) continue;
    ledger::add(step.store,
                fix_of(*balance, {.nightly = newest.id, .position = newest.position}, 1));
  }
  c.fix = Fix{revision};
  const CaseState state = read_ledger(step.store, c);
  if (state != CaseState::Open) c.claim.reset();
  move_to(step, c, state,
          fmt::format("{} no longer has the regression{}", label_of(revision),
                      state == CaseState::Fixed ? "" : " on " + rows.front().series.key.testbed));
}

}  // namespace perfsheriff

// Only the same change landing again reopens an issue. A like slowdown from another commit is
// another person's doing, and gets an issue of its own.

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/core.h>

#include "bot/cases/attribution.h"
#include "bot/cases/booking.h"
#include "bot/cases/life.h"
#include "bot/cases/waivers.h"
#include "bot/report/closing.h"
#include "bot/store/briefs.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/outbox.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Without the " (#12)" that squashing a pull request adds.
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

// A brief is enough for `earlier`.
bool is_same_change(const Case& earlier, const Case& c) {
  if (!blames_a_commit(earlier) || !blames_a_commit(c) || !c.change) return false;
  if (earlier.change && !c.change->patch.empty() && earlier.change->patch == c.change->patch) {
    return true;
  }
  const Commit& first = earlier.culprit->commits.front();
  const std::optional<Commit>& undone = c.change->original;
  const bool reverts_its_revert =
      undone && earlier.fix && earlier.fix->commit && earlier.fix->commit->sha == undone->sha &&
      (undone->subject.starts_with("Revert") || undone->subject.starts_with("Back out"));
  return reverts_its_revert || says_it_lands_again(c.culprit->commits.front(), first);
}

bool has_left_the_branch(Store& store, Id case_id) {
  return std::ranges::any_of(ledger::balances(store, case_id), [](const LedgerEntry& balance) {
    return balance.stands() && !balance.on_branch;
  });
}

// A rebase may have changed the diff, and a published version has none.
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

}  // namespace

std::optional<Case> earlier_landing(const Step& step, const Case& c,
                                    std::span<const Signal> signals) {
  if (std::ranges::none_of(signals, &Signal::worse)) return std::nullopt;
  constexpr std::size_t kAll = std::numeric_limits<int>::max();
  for (const auto& [brief, count] :
       briefs::latest(step.store, {CaseState::Open, CaseState::Accepted, CaseState::Fixed}, kAll)) {
    if (brief.id == c.id || brief.stall) continue;
    const bool same = is_same_change(brief, c);
    // While all of it stands, the same diff is one more change of that kind.
    if (same && brief.fix) return cases::get(step.store, brief.id);
    if (nightlies::get(step.store, brief.affected.id).on_branch) continue;
    if (!has_left_the_branch(step.store, brief.id)) continue;
    Case earlier = cases::get(step.store, brief.id);
    if (same || may_be_rebased(earlier, c, signals)) return earlier;
  }
  return std::nullopt;
}

void take_new_landing(const Step& step, Case& earlier, const Case& c, std::vector<Signal> signals) {
  stop_work_on(step, earlier);
  const auto is_covered = [&](const Signal& one) {
    return !one.worse || covers(*earlier.waiver, one);
  };
  if (earlier.waiver && !earlier.waiver->partial && !std::ranges::all_of(signals, is_covered)) {
    earlier.waiver.reset();
  }
  std::set<SeriesKey> renewed;
  for (const Signal& signal : signals) renewed.insert(signal.series.key);
  // Other testbeds may have yet to see the fix, or the new history.
  for (Signal& signal : own_regressions(earlier)) {
    if (earlier.state == CaseState::Fixed || signal.remains == 1.0) continue;
    signal.commit.clear();
    signal.cause = c.culprit ? Cause::Commit : Cause::Unexplained;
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
  landed.explanation = {};
  // The revert that it reverts is no news.
  if (landed.change) landed.change->original.reset();
  book_own_steps(step.store, landed);

  const std::string news = fmt::format("the same change has landed again, as case {} found", c.id);
  if (read_ledger(step.store, landed) == CaseState::Accepted) {
    return move_to(step, landed, CaseState::Accepted, news + ", and its waiver holds");
  }
  if (is_closed(earlier) && earlier.filed) {
    outbox::add(step.store, {.kind = Message::Kind::Comment,
                             .case_id = earlier.id,
                             .text = render_return(landed, earlier, step.config)});
  }
  if (c.state != CaseState::Explaining) return open_case(step, landed, news);
  note(step, landed, news);
  go_on_explaining(step, landed);
}

}  // namespace perfsheriff

// When a case gets its issue.

#include <algorithm>

#include "bot/cases/closing.h"
#include "bot/cases/life.h"
#include "bot/cases/naming.h"
#include "bot/store/cases.h"
#include "bot/store/inbox.h"
#include "bot/store/outbox.h"

namespace perfsheriff {
namespace {

bool deserves_an_issue(const Config& config, const Case& c) {
  // A revert that speeds things up shows what the reverted change cost.
  const bool is_revert = blames_a_commit(c) && c.culprit->commits[0].subject.starts_with("Revert ");
  const auto is_harm = [&](const Signal& signal) {
    return signal.worse && (is_own(c, signal) || signal.cause == Cause::Unexplained);
  };
  return config.report.improvements || is_revert || std::ranges::any_of(c.signals, is_harm);
}

}  // namespace

void open_case(const Step& step, Case& c, const std::string& reason) {
  if (const std::optional<Waiver> waiver = advance_waiver_of(step, c)) {
    accept_case(step, c, waiver->who, waiver->reason);
    return;
  }
  if (!c.filed && join_earlier_case(step, c)) return;
  name_after_culprit(step.store, c);
  c.filed = c.filed || deserves_an_issue(step.config, c);
  inbox::remove_timers(step.store, Event::Kind::CaseOverdue, c.id);
  move_to(step, c, CaseState::Open, reason);
  if (c.filed && blames_a_commit(c)) {
    outbox::add(step.store, {.kind = Message::Kind::Notify, .case_id = c.id});
  }
}

void on_case_overdue(const Step& step, Id id) {
  Case c = cases::get(step.store, id);
  if (c.filed || !deserves_an_issue(step.config, c)) return;
  c.filed = true;
  note(step, c, "filing what is known so far, since report.wait has passed");
}

}  // namespace perfsheriff

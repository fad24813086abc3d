// When a case gets its issue.

#include <algorithm>

#include "bot/cases/aftermath.h"
#include "bot/cases/attribution.h"
#include "bot/cases/booking.h"
#include "bot/cases/explanation.h"
#include "bot/cases/life.h"
#include "bot/cases/naming.h"
#include "bot/cases/review.h"
#include "bot/cases/waivers.h"
#include "bot/store/cases.h"
#include "bot/store/inbox.h"
#include "bot/store/outbox.h"

namespace perfsheriff {

void open_case(const Step& step, Case& c, const std::string& reason) {
  if (!c.booked && attribute(step, c) != Attribution::Own) return;
  book_own_steps(step.store, c);
  request_review(step.store);
  read_aftermath(step, c);
  if (const std::optional<Waiver> waiver = advance_waiver_of(step, c)) {
    accept_case(step, c, waiver->who, waiver->reason);
    return;
  }
  name_after_culprit(step.store, c);
  inbox::remove_timers(step.store, Event::Kind::CaseOverdue, c.id);
  const CaseState state = read_ledger(step.store, c);
  if (state == CaseState::Fixed && !c.filed) {
    return move_to(step, c, state, reason + ", and it was fixed before it could be filed");
  }
  c.filed = c.filed || deserves_an_issue(step.config, c);
  move_to(step, c, CaseState::Open, reason);
  if (state != CaseState::Open) {
    settle(step, c, "it was fixed or waived while it was being explained");
  } else if (c.filed && blames_a_commit(c)) {
    outbox::add(step.store, {.kind = Message::Kind::Notify, .case_id = c.id});
  }
}

void on_case_overdue(const Step& step, Id id) {
  Case c = cases::get(step.store, id);
  if (c.filed || !deserves_an_issue(step.config, c)) return;
  // Until it is booked, a gain or a revert may yet turn out to be another case's fix.
  const bool may_be_a_fix =
      std::ranges::none_of(c.signals, &Signal::worse) || (c.change && c.change->original);
  if (c.booked ? read_ledger(step.store, c) == CaseState::Fixed : may_be_a_fix) return;
  if (c.booked) name_after_culprit(step.store, c);
  c.filed = true;
  read_aftermath(step, c);
  note(step, c, "filing what is known so far, since report.wait has passed");
}

}  // namespace perfsheriff

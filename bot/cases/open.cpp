// When a case gets its issue.

#include "bot/cases/aftermath.h"
#include "bot/cases/closing.h"
#include "bot/cases/explanation.h"
#include "bot/cases/life.h"
#include "bot/cases/naming.h"
#include "bot/store/cases.h"
#include "bot/store/inbox.h"
#include "bot/store/outbox.h"

namespace perfsheriff {

void open_case(const Step& step, Case& c, const std::string& reason) {
  read_aftermath(step, c);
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
  read_aftermath(step, c);
  note(step, c, "filing what is known so far, since report.wait has passed");
}

}  // namespace perfsheriff

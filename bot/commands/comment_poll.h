// What people say and do on GitHub. Webhooks only make it known sooner: the poll finds all of it.
#pragma once

#include <cstdint>

#include "bot/domain/lookup.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

bool news_is_due(const Step& step);
// False, with nothing done, without GitHub or while an earlier poll is unanswered.
bool ask_for_news(const Step& step);
// Finds out whether a person has closed or reopened that issue, if it is a case's.
void ask_for_hand_move(const Step& step, std::int64_t issue);
// For the lookups of the two above.
void on_threads_lookup_settled(const Step& step, const Lookup& lookup);

}  // namespace perfsheriff

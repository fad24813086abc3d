// What is to be posted. A message is added in the transaction that calls for it, and removed only
// once the tracker has taken it, so none is lost; the tracker's markers see to it that none is
// posted twice. The messages of a case or of an order go out in turn, and one that is stuck holds
// up no other's.
#pragma once

#include <optional>

#include "bot/domain/message.h"
#include "bot/store/store.h"

namespace perfsheriff::outbox {

void add(Store& store, const Message& message);
std::optional<Message> next(Store& store, Time now);
// The first after `id`, due or not.
std::optional<Message> after(Store& store, Id id);
void count_attempt(Store& store, Id message);
void remove(Store& store, Id message);
void postpone(Store& store, Id message, const Retry& retry);

}  // namespace perfsheriff::outbox

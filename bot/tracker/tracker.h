#pragma once

#include <memory>
#include <optional>

#include "bot/config/config.h"
#include "bot/domain/case.h"
#include "bot/domain/lookup.h"
#include "bot/domain/message.h"
#include "bot/domain/order.h"
#include "core/base/clock.h"

namespace perfsheriff {

// Where issues live. Calls may block, throw Error, and come from several threads at once.
class Tracker {
 public:
  virtual ~Tracker() = default;

  // Carries out a message about a case, exactly once however often it is tried. Returns the
  // case's issue if it has one outside the store.
  virtual std::optional<IssueRef> send(const Message& message, const Case& about) = 0;
  // The same for a message about an order. Returns the id of the order's reply, if it has one.
  virtual std::int64_t answer(const Message& message, const Order& order) = 0;
  // Adds the answerers of PeopleQuestion and of the questions about threads.
  virtual void add_answerers(Answerers& answerers) = 0;
};

// GitHub if it is configured, else the store alone. The arguments must outlive it.
std::unique_ptr<Tracker> make_tracker(const Config& config, Clock& clock);

}  // namespace perfsheriff

// An order is kept for good, so that a comment is carried out once however often it is delivered.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "bot/domain/order.h"
#include "bot/store/store.h"

namespace perfsheriff::orders {

// Gives it its id, and has the next step look at it. False if its comment has an order already.
bool add(Store& store, Order& order);
// All but its reply's id, which is the outbox's to set.
void save(Store& store, const Order& order);
void set_reply(Store& store, Id id, std::int64_t reply);

// Starts over the orders that failed on an issue while the store had no case for it.
void hear_again(Store& store, std::string_view repo, std::int64_t issue);

Order get(Store& store, Id id);
// The others in that state on the same thread or the same case, oldest first.
std::vector<Order> beside(Store& store, const Order& order, Order::State state);

}  // namespace perfsheriff::orders

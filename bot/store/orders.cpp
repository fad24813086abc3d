#include "bot/store/orders.h"

#include "bot/store/inbox.h"
#include "core/base/codec.h"
#include "core/base/error.h"

namespace perfsheriff::orders {
namespace {

const char* const kSelect = "SELECT content, id, reply_id FROM orders ";

Order read(Row& row) {
  Order order = decode<Order>(row.text());
  order.id = row.integer();
  order.reply_id = row.integer();
  return order;
}

}  // namespace

bool add(Store& store, Order& order) {
  const Remark& remark = order.remark;
  const auto comment = order.from_terminal() ? std::nullopt : std::optional(remark.id);
  const int added = store.write(
      "INSERT OR IGNORE INTO orders (repo, thread, comment, case_id, state, content)"
      " VALUES (?, ?, ?, ?, ?, ?)",
      {remark.repo, remark.thread, comment, order.case_id, order.state, encode(order)});
  if (added == 0) return false;
  order.id = store.one("SELECT last_insert_rowid()", {}, &Row::integer).value();
  inbox::add(store, {.kind = Event::Kind::OrderHeard, .subject = order.id});
  return true;
}

void save(Store& store, const Order& order) {
  store.write("UPDATE orders SET case_id = ?, state = ?, content = ? WHERE id = ?",
              {order.case_id, order.state, encode(order), order.id});
}

void set_reply(Store& store, Id id, std::int64_t reply) {
  store.write("UPDATE orders SET reply_id = ? WHERE id = ?", {reply, id});
}

void hear_again(Store& store, std::string_view repo, std::int64_t issue) {
  for (const Order& old :
       store.all(std::string(kSelect) +
                     "WHERE state = 'done' AND case_id = 0 AND repo = ? AND thread = ? ORDER BY id",
                 {repo, issue}, read)) {
    if (old.fault != Order::Fault::BadInput) continue;
    save(store, {.id = old.id, .remark = old.remark, .lines = old.lines});
    inbox::add(store, {.kind = Event::Kind::OrderHeard, .subject = old.id});
  }
}

Order get(Store& store, Id id) {
  auto found = store.one(std::string(kSelect) + "WHERE id = ?", {id}, read);
  if (!found) throw give_up("the store has no order {}", id);
  return *std::move(found);
}

std::vector<Order> beside(Store& store, const Order& order, Order::State state) {
  return store.all(std::string(kSelect) +
                       "WHERE state = ?1 AND id != ?2 AND ((?3 != 0 AND case_id = ?3)"
                       " OR (?4 != '' AND repo = ?4 AND thread = ?5)) ORDER BY id",
                   {state, order.id, order.case_id, order.remark.repo, order.remark.thread}, read);
}

}  // namespace perfsheriff::orders

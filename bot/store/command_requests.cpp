#include "bot/store/command_requests.h"

#include "bot/store/queues.h"
#include "core/base/codec.h"
#include "core/base/error.h"

namespace perfsheriff::store::command_requests {
namespace {

const char* const kSelect = "SELECT content, id, reply_id FROM orders ";

CommandRequest read(Row& row) {
  CommandRequest request = decode<CommandRequest>(row.text());
  request.id = row.integer();
  request.reply_id = row.integer();
  return request;
}

}  // namespace

bool add(Store& store, CommandRequest& request) {
  const Comment& comment = request.comment;
  const auto comment_id = request.from_terminal() ? std::nullopt : std::optional(comment.id);
  const int added = store.write(
      "INSERT OR IGNORE INTO orders (repo, thread, comment, case_id, state, content)"
      " VALUES (?, ?, ?, ?, ?, ?)",
      {comment.repo, comment.thread, comment_id, request.case_id, request.state, encode(request)});
  if (added == 0) return false;
  request.id = store.one("SELECT last_insert_rowid()", {}, &Row::integer).value();
  inbox::add(store, event::CommandReceived{request.id});
  return true;
}

void save(Store& store, const CommandRequest& request) {
  store.write("UPDATE orders SET case_id = ?, state = ?, content = ? WHERE id = ?",
              {request.case_id, request.state, encode(request), request.id});
}

void set_reply(Store& store, Id id, std::int64_t reply) {
  store.write("UPDATE orders SET reply_id = ? WHERE id = ?", {reply, id});
}

void retry_failed(Store& store, std::string_view repo, std::int64_t issue) {
  for (const CommandRequest& old :
       store.all(std::string(kSelect) +
                     "WHERE state = 'done' AND case_id = 0 AND repo = ? AND thread = ? ORDER BY id",
                 {repo, issue}, read)) {
    if (old.fault != Error::Kind::BadInput) continue;
    save(store, {.id = old.id, .comment = old.comment, .lines = old.lines});
    inbox::add(store, event::CommandReceived{old.id});
  }
}

CommandRequest get(Store& store, Id id) {
  auto found = store.one(std::string(kSelect) + "WHERE id = ?", {id}, read);
  if (!found) throw give_up("the store has no command request {}", id);
  return *std::move(found);
}

std::vector<CommandRequest> related(Store& store, const CommandRequest& request,
                                    CommandRequest::State state) {
  return store.all(
      std::string(kSelect) +
          "WHERE state = ?1 AND id != ?2 AND ((?3 != 0 AND case_id = ?3)"
          " OR (?4 != '' AND repo = ?4 AND thread = ?5)) ORDER BY id",
      {state, request.id, request.case_id, request.comment.repo, request.comment.thread}, read);
}

}  // namespace perfsheriff::store::command_requests

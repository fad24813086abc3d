#include "bot/store/job_list.h"

#include <fmt/core.h>

namespace perfsheriff::jobs {
namespace {

// A test for NULL in the SQL would keep it from using an index. Each clause names its parameter
// either way, since all are bound.
std::string source_of(const Selection& selection) {
  return fmt::format(
      "FROM jobs JOIN tasks ON tasks.id = task WHERE {} AND {} AND {}",
      selection.id ? "jobs.id = ?1" : "?1 IS NULL",
      selection.state ? "jobs.state = ?2" : "?2 IS NULL",
      selection.owner ? "owner_kind = ?3 AND owner_id = ?4" : "?3 NOTNULL AND ?4 NOTNULL");
}

}  // namespace

std::vector<Listed> list(Store& store, const Selection& selection, std::size_t count,
                         std::size_t skip) {
  const Owner owner = selection.owner.value_or(Owner());
  return store.all(
      fmt::format("SELECT jobs.id, name, task, kind, owner_kind, owner_id, testbed, jobs.state,"
                  " attempts, started_at, jobs.failure {} ORDER BY jobs.id DESC LIMIT ?5 OFFSET ?6",
                  source_of(selection)),
      {selection.id, selection.state, owner.kind, owner.id, count, skip}, [](Row& row) {
        return Listed{.id = row.integer(),
                      .name = row.text(),
                      .task = row.integer(),
                      .task_kind = row.text(),
                      .owner = {row.named<Owner::Kind>(), row.integer()},
                      .testbed = row.text(),
                      .state = row.named<State>(),
                      .attempts = row.count(),
                      .started_at = row.maybe(&Row::time),
                      .failure = row.text()};
      });
}

std::size_t count(Store& store, const Selection& selection) {
  const Owner owner = selection.owner.value_or(Owner());
  const auto found = store.one("SELECT count(*) " + source_of(selection),
                               {selection.id, selection.state, owner.kind, owner.id}, &Row::count);
  return static_cast<std::size_t>(found.value());
}

}  // namespace perfsheriff::jobs

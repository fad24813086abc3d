#include "bot/store/pruning.h"

#include <algorithm>

namespace perfsheriff::pruning {

bool forget_a_task_before(Store& store, Time time) {
  // Its owner must have read its answer, and its machine must have let go of its last job.
  const std::optional<std::int64_t> task = store.one(R"sql(
      SELECT task FROM jobs JOIN tasks ON tasks.id = task
      WHERE tasks.state != 'active'
        AND task NOT IN (SELECT subject FROM inbox WHERE kind = 'task_ended')
      GROUP BY task HAVING max(started_at) < ? AND NOT max(jobs.state = 'running') LIMIT 1)sql",
                                                     {time}, &Row::integer);
  if (!task) return false;
  Transaction transaction(store);
  store.write("DELETE FROM job_builds WHERE job IN (SELECT id FROM jobs WHERE task = ?)", {*task});
  store.write("DELETE FROM jobs WHERE task = ?", {*task});
  // A command's answer stays: `/perf accept` on a pull request may come months later.
  store.write("UPDATE tasks SET answer = NULL WHERE id = ? AND owner_kind = 'nightly'", {*task});
  transaction.commit();
  return true;
}

InUse in_use(Store& store) {
  InUse found;
  store.each(
      "SELECT name, started_at FROM jobs JOIN tasks ON tasks.id = task"
      " WHERE tasks.state = 'active' OR jobs.state = 'running'",
      {}, [&](Row& row) {
        found.jobs.insert(row.text());
        if (const std::optional<Time> started = row.maybe(&Row::time)) {
          found.since = std::min(*started, found.since.value_or(*started));
        }
      });
  return found;
}

}  // namespace perfsheriff::pruning

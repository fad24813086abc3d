#include "bot/report/status_json.h"

#include "bot/report/or_null.h"

namespace perfsheriff {

Json status_json(const Overview& overview) {
  Json json{{"project", overview.project},
            {"daemon_running", overview.daemon_runs},
            {"daemon_pid", overview.daemon_runs ? Json(overview.daemon_pid) : Json()},
            {"troubles", Json::array()},
            {"last_poll", nullptr},
            {"cases", Json::object()},
            {"queue", Json::array()},
            {"backlog", Json::array()},
            {"unsent_messages", overview.unsent},
            {"retries", Json::array()},
            {"nightlies", Json::array()}};
  for (const auto& [kind, time, text] : overview.troubles) {
    json["troubles"].push_back(
        {{"kind", name_of(kind)}, {"time", iso_time(time)}, {"problem", text}});
  }
  if (overview.poll) {
    json["last_poll"] = {{"time", iso_time(overview.poll->time)},
                         {"tip", or_null(overview.good_poll.value_or(Mark()).text)},
                         {"problem", or_null(overview.poll->text)}};
  }
  for (const auto& [state, count] : overview.cases) {
    json["cases"][std::string(name_of(state))] = count;
  }
  for (const auto& [task, running] : overview.queue) {
    json["queue"].push_back({{"task", task.id},
                             {"what", label_of(task.request)},
                             {"testbed", task.testbed},
                             {"running", running},
                             {"progress", task.progress}});
  }
  for (const auto& [testbed, waiting, skipped] : overview.backlogs) {
    json["backlog"].push_back(
        {{"testbed", testbed}, {"waiting_tasks", waiting}, {"skipped_nightlies", skipped}});
  }
  for (const backlog::Setback& setback : overview.setbacks) {
    json["retries"].push_back({{"queue", setback.queue},
                               {"what", setback.what},
                               {"attempts", setback.attempts},
                               {"next_try", iso_time(setback.not_before)},
                               {"problem", setback.failure}});
  }
  for (const auto& [revision, night] : overview.nights) {
    json["nightlies"].push_back({{"commit", or_null(revision.commit)},
                                 {"version", or_null(revision.version)},
                                 {"testbed", night.testbed},
                                 {"state", name_of(night.state)},
                                 {"time", iso_time(night.updated_at)},
                                 {"problem", or_null(night.problem)}});
  }
  return json;
}

}  // namespace perfsheriff

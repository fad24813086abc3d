// The pages about machines. One shows each testbed's health, canaries and fingerprint, and the
// noisiest series. The other shows a job, with its logs.

#include <algorithm>
#include <map>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bot/net/url.h"
#include "bot/store/tasks.h"
#include "bot/web/pages/pages.h"
#include "bot/web/views/series.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/job.h"
#include "core/model/units.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kNightsShown = 30;
constexpr std::size_t kChangesShown = 3;
constexpr std::size_t kNoisyShown = 10;
constexpr std::size_t kMaxNightProblemBytes = 1500;

View canaries_view(const std::vector<store::Night>& nights) {
  std::map<std::string, std::vector<std::optional<double>>> histories;
  for (const store::Night& night : nights) {
    for (const Measurement& canary : night.canaries) {
      if (canary.metric == "time") histories[canary.name].push_back(canary.value);
    }
  }
  View::List rows;
  for (const auto& [name, values] : histories) {
    std::vector<double> earlier;
    for (const auto& value : std::span(values).first(values.size() - 1)) {
      if (value) earlier.push_back(*value);
    }
    const std::optional<double> latest = values.back();
    rows.push_back({{"name", name},
                    {"sparkline", sparkline(values)},
                    {"latest", latest ? format_value(*latest, kSeconds) : "failed"},
                    {"change", latest && !earlier.empty()
                                   ? describe_change(median_of(earlier), *latest, kSeconds)
                                   : ""}});
  }
  return rows.empty() ? View() : View{{"rows", std::move(rows)}};
}

View track_record_view(const RequestContext& context, const std::string& testbed) {
  const store::CaseCounts record = store::case_summaries::counts_on(context.store, testbed);
  std::vector<double> seconds;
  seconds.reserve(record.to_culprit.size());
  for (const Duration took : record.to_culprit) seconds.push_back(took.count());
  return {{"suspicions", with_commas(record.suspicions)},
          {"undecided", record.undecided > 0 ? with_commas(record.undecided) : ""},
          {"confirmed", with_commas(record.confirmed)},
          {"dismissed", with_commas(record.dismissed)},
          {"overruled", with_commas(record.overruled)},
          {"to_culprit", seconds.empty() ? "" : format_duration(Duration(median_of(seconds)))}};
}

View fingerprint_view(const std::vector<store::Night>& nights) {
  View::List rows;
  for (auto night = nights.rbegin(); night != nights.rend() && rows.empty(); ++night) {
    for (const auto& [name, value] : night->fingerprint) {
      rows.push_back({{"name", name}, {"value", value}});
    }
  }
  return rows.empty() ? View() : View{{"rows", std::move(rows)}};
}

View testbed_view(const RequestContext& context, const std::string& name, const std::string& kind) {
  std::vector<Id> ids = store::browse::nightlies_on(context.store, name, kNightsShown);
  std::ranges::reverse(ids);
  std::vector<store::Night> nights;
  View::List strip;
  for (const Id id : ids) {
    const store::Night& night =
        nights.emplace_back(store::nightlies::night(context.store, id, name).value());
    strip.push_back(night_badge(night)
                        .set("label", label_of(store::nightlies::get(context.store, id).revision))
                        .set("date", iso_date(night.updated_at)));
  }
  View::List changes;
  for (const auto& [nightly, text] : machine_changes(context, name, kChangesShown)) {
    changes.push_back({{"date", iso_date(nightly.seen_at)}, {"text", text}});
  }
  const auto queued = std::ranges::count(store::jobs::unfinished(context.store), name,
                                         &store::jobs::QueueEntry::testbed);
  View view{{"name", name},
            {"link", url_with_query("/series", {{"testbed", name}})},
            {"kind", kind},
            {"queue", queued > 0 ? pluralize(static_cast<std::size_t>(queued), "job") : ""},
            {"record", track_record_view(context, name)},
            {"canaries", canaries_view(nights)},
            {"facts", fingerprint_view(nights)},
            {"changes", std::move(changes)}};
  if (nights.empty()) return view;
  return view.set("health", {{"badge", night_badge(nights.back())},
                             {"when", time_view(nights.back().updated_at, context.now)},
                             {"problem", first_bytes(nights.back().problem, kMaxNightProblemBytes)},
                             {"nights", std::move(strip)}});
}

}  // namespace

Page testbeds_page(const RequestContext& context) {
  View::List testbeds;
  for (const TestbedConfig& testbed : context.config.testbeds) {
    const char* ephemeral = testbed.ephemeral ? ", ephemeral" : "";
    testbeds.push_back(testbed_view(
        context, testbed.name, fmt::format("{} executor{}", name_of(testbed.executor), ephemeral)));
  }
  for (const std::string& name : store::browse::testbeds(context.store)) {
    if (std::ranges::count(context.config.testbeds, name, &TestbedConfig::name) > 0) continue;
    testbeds.push_back(testbed_view(context, name, "not in the configuration"));
  }
  View::List noisy;
  for (const auto& [watched, points, noise] : noisiest_series(context, kNoisyShown)) {
    noisy.push_back(series_row(watched, points, noise));
  }
  return {"testbeds",
          "Testbeds",
          {{"testbeds", std::move(testbeds)}, {"any", !noisy.empty()}, {"rows", std::move(noisy)}}};
}

namespace {

constexpr std::size_t kLogsOnPage = 200;
constexpr std::size_t kMaxLogBytes = 1U << 20U;

std::optional<store::jobs::Summary> requested_job(const RequestContext& context) {
  const std::vector<store::jobs::Summary> found =
      store::jobs::list(context.store, {.id = context.number()}, 1);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

JobDirectory job_directory(const RequestContext& context, const store::jobs::Summary& job) {
  return {context.config.state_dir / "jobs" / job.name};
}

std::vector<std::pair<std::string, std::uintmax_t>> list_logs(const JobDirectory& directory) {
  std::vector<std::pair<std::string, std::uintmax_t>> logs;
  std::error_code pruned;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory.logs(), pruned)) {
    if (entry.path().extension() == ".log" && fs::is_regular_file(entry.symlink_status(pruned))) {
      logs.emplace_back(entry.path().filename(), entry.file_size(pruned));
    }
  }
  std::ranges::sort(logs);
  return logs;
}

// Follows no symlink, since measured code may have replaced its log with one.
FileDescriptor open_log(const JobDirectory& directory, const std::string& name) {
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  const FileDescriptor root(::open(directory.root.c_str(), kFlags));
  if (!root) return {};
  const FileDescriptor logs(::openat(root.get(), directory.logs().filename().c_str(), kFlags));
  if (!logs) return {};
  return FileDescriptor(::openat(logs.get(), name.c_str(), kFlags));
}

}  // namespace

Page job_page(const RequestContext& context) {
  const std::optional<store::jobs::Summary> job = requested_job(context);
  if (!job) return problem_page(404, "There is no such job.");
  const Job content = store::jobs::content(context.store, job->id);
  View::List builds;
  for (const Build& build : content.builds) {
    const std::size_t index = builds.size();
    builds.push_back({{"index", index}, {"build", build_view(context.config, build.revision)}});
  }
  View::List workloads;
  for (const Workload& workload : content.workloads) {
    const std::size_t index = workloads.size();
    workloads.push_back(
        {{"index", index}, {"suite", workload.suite}, {"cell", label_of(workload.cell)}});
  }
  const Pagination pagination(context.request, kLogsOnPage);
  const auto files = list_logs(job_directory(context, *job));
  View::List logs;
  for (const auto& [name, size] : pagination.slice(files)) {
    logs.push_back({{"name", name},
                    {"segment", net::percent_encode(name)},
                    {"size", format_value(static_cast<double>(size), kBytes)}});
  }
  const BadgeTone tone = job->state == store::jobs::State::Running ? BadgeTone::Busy
                         : job->state == store::jobs::State::Done  ? BadgeTone::Good
                                                                   : BadgeTone::Calm;
  return {"job",
          fmt::format("Job {}", job->id),
          {{"id", job->id},
           {"badge", badge(tone, name_of(job->state))},
           {"kind", job->task_kind},
           {"testbed", job->testbed},
           {"rounds", pluralize(static_cast<std::size_t>(content.rounds), "round")},
           {"case", job->owner.kind == Owner::Kind::Case ? View(job->owner.id) : View()},
           {"started", job->started_at ? time_view(*job->started_at, context.now) : View()},
           {"failure", job->failure},
           {"builds", std::move(builds)},
           {"workloads", std::move(workloads)},
           {"any", !logs.empty()},
           {"logs", std::move(logs)},
           {"pager", pager(context, pagination, files.size())}}};
}

ServerResponse job_log(const RequestContext& context) {
  const std::optional<store::jobs::Summary> job = requested_job(context);
  const std::string& name = context.request.captures.at("name");
  const bool is_log = job && name.ends_with(".log") && name.find('\0') == std::string::npos;
  const FileDescriptor file =
      is_log ? open_log(job_directory(context, *job), name) : FileDescriptor();
  struct stat about{};
  if (!file || ::fstat(file.get(), &about) != 0 || !S_ISREG(about.st_mode)) {
    return {404, "There is no such log. Old ones are pruned.\n"};
  }
  const auto size = static_cast<std::size_t>(about.st_size);
  std::string text(std::min(size, kMaxLogBytes), '\0');
  const std::size_t skipped = size - text.size();
  const ssize_t count = ::pread(file.get(), text.data(), text.size(), static_cast<off_t>(skipped));
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  if (skipped > 0) {
    // Drop the partial first line. It may hold the end of a secret, which redact() would not find.
    text.replace(0, std::min<std::size_t>(text.find('\n'), 4096), "[Only the last MiB is shown.]");
  }
  return {200, redact(text)};
}

}  // namespace perfsheriff::web

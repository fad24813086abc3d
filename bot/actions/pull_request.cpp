#include "bot/actions/pull_request.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/actions/job_config.h"
#include "bot/config/secrets.h"
#include "bot/daemon/terminal.h"
#include "bot/github/client.h"
#include "bot/github/fields.h"
#include "bot/sources/named_revision.h"
#include "bot/tasks/benches.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff::actions {
namespace {

// GitHub does not tell what a job's own token may do. It promises a read-only one, and no secrets,
// only to a fork's `pull_request` in a public repository. Anything else counts as able to write.
std::optional<std::string> why_it_may_write(const Config& config, const Job& job) {
  if (config.github && config.github->app && fs::exists(config.github->app->private_key_file)) {
    return "the job has the App's key";
  }
  // Also if we were not given it: the runner has it, and a checkout may have left it on the disk.
  if (job.event != "pull_request") return fmt::format("the token of a {} job can write", job.event);
  if (!read_secret("GITHUB_TOKEN")) return std::nullopt;
  if (job.payload.is_private) return "a private repository may hand write tokens to forks";
  try {
    github::Client client({.repo = job.repository, .api_url = job.api_url}, system_clock());
    const Json repository = github::read_answer(client.request("GET", "/repos/" + job.repository));
    if (github::at(repository, "/permissions/push") == true) return "the token has push access";
    return std::nullopt;
  } catch (const Error& error) {
    return fmt::format("the token cannot be checked ({})", error.what());
  }
}

bool is_from_fork(const github::PullRequest& pull, const Job& job) {
  const std::string head = to_lower(pull.head_repo);
  return head.empty() || (head != to_lower(pull.base_repo) && head != to_lower(job.repository));
}

void refuse_unless_safe(const Config& config, const Job& job) {
  const std::optional<std::string> reason = why_it_may_write(config, job);
  if (!reason) return;
  throw bad_input(
      "refusing to run a fork's code beside a write token: {}. Compare it in a `pull_request` job "
      "with no GITHUB_TOKEN (`token: \"\"`), after a checkout with `fetch-depth: 0`",
      *reason);
}

CompareAnswer run(const Config& config, const Task& task) {
  Task ended = see_through(config, task, [](const Task& now) { log::info("{}", now.progress); });
  if (ended.answer) return std::get<CompareAnswer>(*std::move(ended.answer));
  throw Error(ended.bad_input ? Error::Kind::BadInput : Error::Kind::GiveUp, ended.failure);
}

const TestbedConfig& testbed_of(const Config& config) {
  const auto found = std::ranges::find_if(config.testbeds, [&](const TestbedConfig& testbed) {
    return !benches_on(config, testbed.name).empty();
  });
  if (found == config.testbeds.end()) throw bad_input("no testbed has a suite to run");
  return *found;
}

}  // namespace

Outcome compare_pull_request(const Config& config, const Job& job, Time deadline) {
  const std::optional<github::PullRequest>& pull = job.payload.pull_request;
  if (!pull || !is_full_sha(pull->head) || pull->base_branch.empty()) {
    throw bad_input("the payload of this {} event names no head and base. Check GITHUB_EVENT_PATH",
                    job.event);
  }
  if (job.payload.delivery.action == "closed") return {.remark = "The pull request is closed."};
  const bool from_fork = is_from_fork(*pull, job);
  if (from_fork) refuse_unless_safe(config, job);

  require_whole_history(config);
  NamedRevision head =
      find_named_revision(config, {pull->head, pull->base_branch, "", pull->number});
  if (!head.merge_base) throw bad_input("the pull request shares no history with its base");
  if (head.on_branch) return {.remark = "Its base holds all of the pull request already."};
  // Companions go by date, and must not be what differs.
  head.revision.companions = head.merge_base->companions;

  const CompareRequest request{*head.merge_base, head.revision};
  const std::string& testbed = testbed_of(config).name;
  const CompareAnswer answer =
      run(config, {.priority = Priority::Person,
                   .testbed = testbed,
                   .budget = std::min(config.bisect.budget, deadline - system_clock().now()),
                   .benches = benches_on(config, testbed),
                   .request = request,
                   .foreign = from_fork});
  Outcome outcome{.comparison = report_of(request, answer, config),
                  .broken_build = std::ranges::any_of(answer.failures, &BenchFailure::at_build)};
  for (const std::string& warning : outcome.comparison->warnings) {
    outcome.troubles.push_back({Severity::Warning, "The comparison", warning});
  }
  // An empty table must not pass a check.
  if (answer.rows.empty() && !outcome.broken_build) {
    throw give_up("nothing could be compared{}",
                  answer.failures.empty() ? "" : ": " + answer.failures.front().reason);
  }
  return outcome;
}

}  // namespace perfsheriff::actions

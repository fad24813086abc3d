#include "bot/executors/run_watch.h"

#include <algorithm>
#include <ranges>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// The rate limit, a token bucket: 1,200 requests an hour, in bursts of up to 200.
constexpr Duration kRequestInterval = 3s;
constexpr Duration kBurstCredit = 200 * kRequestInterval;
constexpr std::size_t kPage = 100;
constexpr std::size_t kMaxPages = 10;

// Lists the workflow's runs, or all runs if GitHub no longer knows the workflow. Its file may be
// renamed while runs are in progress.
std::vector<github::WorkflowRun> list_runs(github::Actions& actions, github::RunQuery query) {
  try {
    return actions.runs(query);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::BadInput) throw;
    query.workflow.clear();
    return actions.runs(query);
  }
}

}  // namespace

WorkflowRunCache::WorkflowRunCache(github::Actions& actions, std::string repo, std::string workflow,
                                   const Clock& clock)
    : actions_(actions), repo_(std::move(repo)), workflow_(std::move(workflow)), clock_(clock) {}

void WorkflowRunCache::refresh(Duration age, std::size_t sought) {
  const Time now = clock_.now();
  if (now < listed_at_) listed_at_ = next_request_at_ = {};  // The clock was set back.
  if (now - listed_at_ < age || next_request_at_ > now) return;
  // Allow for as many finished runs as active ones.
  const std::size_t pages = std::min(1 + 2 * sought / kPage, kMaxPages);
  count_requests(pages);
  ++generation_;
  try {
    runs_ =
        list_runs(actions_, {.workflow = workflow_, .event = "workflow_dispatch", .pages = pages});
    std::erase_if(runs_, [&](const github::WorkflowRun& run) {
      return to_lower(run.head_repo) != to_lower(repo_);
    });
    failure_.clear();
  } catch (const Error& error) {
    failure_ = error.what();
  }
  listed_at_ = clock_.now();
}

std::optional<github::WorkflowRun> WorkflowRunCache::find(const std::string& title,
                                                          std::optional<std::int64_t> id) {
  // Take the oldest match, since anybody who may dispatch can copy a title that they have seen.
  for (const github::WorkflowRun& run : runs_ | std::views::reverse) {
    if (id ? run.id == *id : run.title == title) return run;
  }
  if (!id) return std::nullopt;
  count_requests(1);
  return actions_.run(*id);
}

void WorkflowRunCache::count_requests(std::size_t requests) {
  next_request_at_ =
      std::max(next_request_at_, clock_.now() - kBurstCredit) + kRequestInterval * requests;
}

}  // namespace perfsheriff

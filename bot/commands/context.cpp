#include "bot/commands/context.h"

#include <algorithm>
#include <set>

#include <pwd.h>
#include <unistd.h>

#include "bot/report/findings.h"
#include "bot/store/cases.h"
#include "bot/store/lookups.h"
#include "bot/store/outbox.h"
#include "bot/store/tasks.h"
#include "bot/tasks/benches.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

Error failure_of(bool bad_input, const std::string& text) {
  return {bad_input ? Error::Kind::BadInput : Error::Kind::GiveUp, text};
}

void require_one_of(const std::optional<std::string>& name,
                    const std::vector<std::string_view>& valid, std::string_view kind) {
  if (!name || std::ranges::count(valid, *name) > 0) return;
  throw bad_input("there is no {} `{}`. {}", kind, *name,
                  valid.empty() ? "The configuration has none" : suggest(*name, valid));
}

void check_names(const Narrowing& narrowing, const Config& config) {
  const auto names_in = [](const auto& list, auto name) {
    std::vector<std::string_view> found;
    found.reserve(list.size());
    for (const auto& entry : list) found.emplace_back(entry.*name);
    return found;
  };
  using Variant = decltype(config.variants)::value_type;
  require_one_of(narrowing.suite, names_in(config.suites, &SuiteConfig::name), "suite");
  require_one_of(narrowing.testbed, names_in(config.testbeds, &TestbedConfig::name), "testbed");
  require_one_of(narrowing.variant, names_in(config.variants, &Variant::first), "variant");
}

std::vector<Bench> benches_for(const Narrowing& narrowing, const Config& config,
                               const std::string& testbed) {
  std::vector<Bench> benches = every_bench_on(config, testbed);
  std::erase_if(benches, [&](const Bench& bench) {
    return bench.workload.suite != narrowing.suite.value_or(bench.workload.suite);
  });
  if (!narrowing.variant) return benches;
  for (Bench& bench : benches) {
    for (const auto& [name, value] : config.variants.at(*narrowing.variant)) {
      bench.workload.env[name] = value;
    }
  }
  return benches;
}

// Root, like our own account, could read our secrets. An unknown name fails the job.
bool has_own_account(const TestbedConfig& testbed) {
  if (testbed.machine.user.empty()) return false;
  const passwd* account = getpwnam(testbed.machine.user.c_str());
  return account == nullptr || (account->pw_uid != 0 && account->pw_uid != geteuid());
}

}  // namespace

Answer Errand::await(Task task) const {
  if (order.task == 0) {
    task.owner = {Owner::Kind::Order, order.id};
    task.priority = Priority::Person;
    task.budget = step.config.bisect.budget;
    order.task = tasks::start(step.store, task);
  }
  task = tasks::get(step.store, order.task);
  if (task.state == TaskState::Active) throw Waiting{};
  if (!task.answer) throw failure_of(task.bad_input, task.failure);
  return *std::move(task.answer);
}

Case Errand::the_case() const {
  if (order.case_id == 0) {
    throw bad_input("`/perf {}` is for an issue that perfsheriff has filed for {}",
                    name_of(instruction.verb), step.config.project.name);
  }
  Case c = cases::get(step.store, order.case_id);
  if (c.stall && instruction.verb != Verb::Status && instruction.verb != Verb::Cc) {
    throw bad_input("this issue is about a stalled pipeline, and has no builds");
  }
  return c;
}

void Errand::mark_head(const CommitCheck& check) const {
  order.check = check;
  outbox::add(step.store, {.kind = Message::Kind::Check, .order_id = order.id});
}

std::string Errand::answer_to(const Lookup& wanted) const {
  const std::vector<Lookup> asked = lookups::owned_by(step.store, wanted.owner);
  const auto known = std::ranges::find_if(asked, [&](const Lookup& lookup) {
    return lookup.kind == wanted.kind && lookup.question == wanted.question;
  });
  if (known == asked.end()) {
    lookups::add(step.store, wanted,
                 order.from_terminal() ? lookups::Patience::Brief : lookups::Patience::Long);
  }
  if (known == asked.end() || !known->settled) throw Waiting{};
  if (!known->answer) throw failure_of(known->bad_input, known->failure);
  return *known->answer;
}

NamedRevision revision_named(const Errand& errand, const std::string& name,
                             const std::string& ancestor) {
  return errand.ask(RevisionQuestion{name, errand.step.config.project.branch, ancestor});
}

NamedRevision head_of(const Errand& errand, std::int64_t pull_request,
                      const std::string& ancestor) {
  if (!errand.step.config.github) {
    throw bad_input("pull requests need `github` in the configuration. Name a commit instead");
  }
  const Time written_at = errand.order.remark.written_at;
  const PullFacts pull = errand.ask(PullQuestion{pull_request, written_at});
  if (!pull.merge_commit.empty() && errand.instruction.verb == Verb::Verify) {
    return revision_named(errand, pull.merge_commit, ancestor);
  }
  const auto moved = [&] {
    return bad_input(
        "the pull request has been pushed to since you wrote, and its head is now {}. "
        "Look it over, then ask again",
        short_sha(pull.head));
  };
  if (pull.pushed_since) throw moved();
  NamedRevision head =
      errand.ask(RevisionQuestion{pull.head, pull.base_branch, ancestor, pull_request});
  // A date that is still to come says only that the committer's clock is wrong.
  if (errand.order.task == 0 && head.committed_at > written_at &&
      head.committed_at <= errand.step.now) {
    throw moved();
  }
  // A working clone may hold a fork's head on a branch of its own.
  head.foreign = pull.from_fork && !head.on_branch;
  head.on_branch = head.on_branch && pull.base_branch == errand.step.config.project.branch;
  return head;
}

Task plan_task(const Errand& errand, Focus& focus, bool foreign, const std::string& usual_testbed) {
  const Config& config = errand.step.config;
  const Narrowing& narrowing = errand.instruction.narrowing;
  check_names(narrowing, config);
  if (foreign && !config.run_url.empty()) {
    throw bad_input(
        "this code comes from a fork, and is not run in an Actions job that holds a write token. "
        "A workflow on `pull_request` can compare it; or push the commit to a branch here");
  }
  if (narrowing.tests) focus = {.tests = *narrowing.tests};

  std::vector<TestbedConfig> testbeds = config.testbeds;
  std::ranges::stable_partition(testbeds,
                                [&](const auto& one) { return one.name == usual_testbed; });
  bool unsafe = false;
  for (const TestbedConfig& testbed : testbeds) {
    if (testbed.name != narrowing.testbed.value_or(testbed.name)) continue;
    Task task{.testbed = testbed.name,
              .benches = narrow_to(benches_for(narrowing, config, testbed.name), focus.targets),
              .foreign = foreign};
    if (task.benches.empty()) continue;
    if (foreign && !has_own_account(testbed)) {
      unsafe = true;
      continue;
    }
    // A case may have the same signal on several testbeds, and suites that run only on others.
    for (Target& target : focus.targets) target.series.key.testbed = testbed.name;
    std::set<SeriesKey> seen;
    std::erase_if(focus.targets, [&](const Target& target) {
      const SeriesKey& key = target.series.key;
      const auto runs_it = [&](const Bench& bench) { return belongs_to(key, bench.workload); };
      return std::ranges::none_of(task.benches, runs_it) || !seen.insert(key).second;
    });
    return task;
  }
  if (unsafe) {
    throw bad_input(
        "this code comes from a fork, and runs only on a testbed that has its own "
        "`user`, neither root nor the daemon's. Give one that key in the configuration, or push "
        "the commit to a branch here");
  }
  throw bad_input("no testbed runs those benchmarks. Name others with `tests=GLOB`");
}

Focus focus_on(const Case& c) {
  const std::vector<Finding> findings = findings_of(c);
  Focus focus;
  for (const Finding& finding : findings) {
    // A case that was put down to noise has none of its own.
    if (finding.own != findings.front().own) break;
    focus.targets.push_back({finding.signal->series, finding.signal->threshold});
  }
  return focus;
}

}  // namespace perfsheriff

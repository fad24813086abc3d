// A project in a Lab whose commits are made of named changes, with the real GitHub client on a
// stand-in. It knows the truth: what each change costs at each commit.
#pragma once

#include <cmath>
#include <map>
#include <random>

#include <fmt/core.h>

#include "bot/store/queues.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/lab.h"
#include "tests/support/paths.h"
#include "tests/support/variables.h"

namespace perfsheriff {

class TrackedProject {
 public:
  // By benchmark and testbed: the factor by which a change multiplies the time.
  using Costs = std::map<std::pair<std::string, std::string>, double>;
  static constexpr double kFails = 0;

  struct Effect {
    Costs costs;
    bool revertible = true;  // No later commit has touched its lines.
  };
  using Tree = std::map<std::string, Effect>;  // By the change's name.

  explicit TrackedProject(std::vector<std::string> names = {"x86"}, unsigned seed = 1)
      : testbeds(std::move(names)), random_(seed) {
    variables_.unset_proxies();
    variables_.set("GITHUB_TOKEN", FakeGitHub::kToken);
    github.edit()->roles = {{"mona", "write"}};
    lab.config.github = {FakeGitHub::kRepo, FakeGitHub::kRepo, github.api_url()};
    lab.config.testbeds.clear();
    for (const std::string& name : testbeds) lab.config.testbeds.push_back({.name = name});
    lab.benchmarks = {"parse", "sort", "encode", "search"};
    lab.measure_in_full = [this](const SeriesKey& key, const Revision& revision) {
      return measure(key, revision);
    };
    lab.can_revert = [this](int commit, int reverted) {
      const auto effect = trees_.at(commit).find(change_at_[reverted]);
      return effect != trees_.at(commit).end() && effect->second.revertible;
    };
    fill();
    lab.restart();
    night();
  }

  Costs everywhere(const std::string& benchmark, double factor) const {
    Costs costs;
    for (const std::string& testbed : testbeds) costs[{benchmark, testbed}] = factor;
    return costs;
  }

  const Tree& tree() const { return trees_.at(lab.tip()); }

  // Each of these makes one commit, and returns its number. A change has a file of its own, unless
  // another is named.
  int fill() { return commit(lab.branch().empty() ? Tree() : tree(), {.paths = {"notes"}}); }

  int land(const std::string& change, const Costs& costs, const std::string& file = {}) {
    Tree next = tree();
    next[change] = {costs};
    files_.try_emplace(change, file.empty() ? change : file);
    const int number = commit(
        next, {.paths = {files_[change]}, .patch = "+" + change, .inverse_patch = "-" + change});
    change_at_[number] = change;
    landings[change].push_back(number);
    return number;
  }

  int revert(const std::string& change) {
    Tree next = tree();
    next.erase(change);
    return commit(next, {.reverted = Commit{.sha = Lab::sha_of(landings[change].back())},
                         .paths = {files_[change]},
                         .patch = "-" + change,
                         .inverse_patch = "+" + change});
  }

  // It leaves these costs, by editing the change's own lines.
  int edit(const std::string& change, const Costs& costs) {
    Tree next = tree();
    next[change] = {costs, false};
    return commit(next, {.paths = {files_[change]}});
  }

  // The same from elsewhere, so that the change can still be reverted.
  int work_around(const std::string& change, const Costs& costs,
                  const std::string& file = "cache") {
    Tree next = tree();
    next[change].costs = costs;
    return commit(next, {.paths = {file}});
  }

  void night() {
    lab.clock().sleep(24h);
    fill();
    settle();
  }

  // Until nothing is left to do, retries and polls for comments included.
  void settle() {
    for (int turn = 0; turn < 200; ++turn) {
      lab.clock().sleep(40s);
      lab.work();
      if (!store::backlog::any_due_by(lab.store(), lab.clock().now() + 10min, true)) return;
    }
    ADD_FAILURE() << "it never comes to rest";
  }

  void say(std::int64_t issue, const std::string& text) {
    lab.clock().sleep(2s);
    github.add_comment(issue, "mona", text);
  }

  void close(std::int64_t number, const std::string& reason) {
    lab.clock().sleep(2s);
    const auto state = github.edit();
    FakeGitHub::Issue& issue = state->issues.at(number);
    issue.open = false;
    issue.state_reason = reason;
    issue.closed_by = "mona";
    issue.closed_at = issue.updated_at = lab.clock().now();
  }

  // The change that an issue blames. Empty if it blames nobody, or a commit that made none.
  std::string blamed_in(const FakeGitHub::Issue& issue) const {
    constexpr std::string_view kKey = R"("commit2": ")";
    const std::size_t at = issue.body.find(kKey);
    if (at == std::string::npos) return {};
    const auto change = change_at_.find(Lab::number_of(issue.body.substr(at + kKey.size(), 7)));
    return change == change_at_.end() ? "" : change->second;
  }

  // For each issue, "CHANGE open", "CHANGE completed" or "CHANGE not_planned".
  std::vector<std::string> issues() const {
    std::vector<std::string> found;
    for (const auto& [number, issue] : github.state().issues) {
      found.push_back(blamed_in(issue) + ' ' + (issue.open ? "open" : issue.state_reason));
    }
    return found;
  }

  std::string body(std::int64_t issue) const { return github.state().issues.at(issue).body; }
  std::string last_comment(std::int64_t issue) const {
    const std::vector<FakeGitHub::Comment> comments = github.state().comments_on(issue);
    return comments.empty() ? "" : comments.back().body;
  }

  Scratch scratch;
  Lab lab{scratch.path()};
  FakeGitHub github{{.clock = &lab.clock()}};
  std::vector<std::string> testbeds;
  std::map<std::string, double> machines;            // How many times slower each has become.
  std::map<std::string, std::string> earlier_names;  // Of testbeds that were renamed.
  std::map<std::string, std::vector<int>> landings;  // By change.
  double noise = 0;

 private:
  int commit(Tree next, ChangeFacts facts) {
    lab.add_commits(1);
    trees_[lab.tip()] = std::move(next);
    if (facts.patch.empty()) facts.patch = std::to_string(lab.tip());
    lab.changes[lab.tip()] = std::move(facts);
    return lab.tip();
  }

  Measurement measure(const SeriesKey& key, const Revision& revision) {
    const std::string& testbed = earlier_names.try_emplace(key.testbed, key.testbed).first->second;
    const std::string reverted =
        revision.revert.empty() ? "" : change_at_.at(Lab::number_of(revision.revert));
    double seconds = 10 * machines.try_emplace(testbed, 1).first->second;
    for (const auto& [change, effect] : trees_.at(Lab::number_of(revision.commit))) {
      const auto cost = effect.costs.find({key.name, testbed});
      if (change != reverted && cost != effect.costs.end()) seconds *= cost->second;
    }
    if (seconds == kFails) return {.name = key.name, .status = Status::Failed};
    const double uniform = static_cast<double>(random_()) / std::mt19937::max();
    return timed(key.name, seconds * (1 + noise * (2 * uniform - 1)));
  }

  Variables variables_;
  std::mt19937 random_;
  std::map<int, Tree> trees_;             // By commit.
  std::map<int, std::string> change_at_;  // By the commit that landed it.
  std::map<std::string, std::string> files_;
};

}  // namespace perfsheriff

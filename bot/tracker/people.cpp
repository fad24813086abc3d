#include "bot/tracker/people.h"

#include <algorithm>

#include "bot/github/codeowners.h"
#include "bot/github/landing.h"
#include "bot/report/cc.h"
#include "bot/report/links.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr int kTries = 3;

// "ID+LOGIN@users.noreply.github.com", or the same without the id.
struct Noreply {
  std::string id;
  std::string login;
};

std::optional<Noreply> noreply_of(const std::string& address) {
  const std::size_t at = address.rfind('@');
  if (!to_lower(address).ends_with("@users.noreply.github.com")) return std::nullopt;
  const std::vector<std::string_view> parts = split(std::string_view(address).substr(0, at), '+');
  Noreply noreply{.id = std::string(parts.size() > 1 ? parts[0] : ""),
                  .login = std::string(parts.back())};
  if (noreply.login.find('/') != std::string::npos || !is_mentionable('@' + noreply.login)) {
    return std::nullopt;
  }
  return noreply;
}

// Its name on our GitHub, if that is where the commit lives.
std::optional<std::string> repository_of(const PeopleQuestion& question, const GitHubConfig& ours) {
  if (question.repository_url.empty()) return ours.source_repo;
  const auto hosted = hosted_repository(question.repository_url);
  const auto api = github::parse_url(ours.api_url);
  if (!hosted || !api) return std::nullopt;
  const std::string host = hosted->host.substr(0, hosted->host.find(':'));
  if (api->host != host && api->host != "api." + host) return std::nullopt;
  return hosted->name;
}

template <class Ask>
void ask_or_do_without(Clock& clock, std::string_view what, Ask ask) {
  for (int tries = 1;; ++tries) {
    try {
      return ask();
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::TryAgain || tries == kTries) {
        return log::warning("doing without {}: {}", what, error.what());
      }
      clock.sleep(tries * 1s);
    }
  }
}

// After a rename the login in a noreply address is free for a stranger to take.
std::string author_by_address(const Commit& commit, github::Api& api, Clock& clock) {
  const std::optional<Noreply> noreply = noreply_of(commit.author_email);
  if (!noreply) return {};
  std::optional<std::int64_t> id;
  ask_or_do_without(clock, "the author's account", [&] { id = api.account_id(noreply->login); });
  const bool stranger = id && !noreply->id.empty() && noreply->id != std::to_string(*id);
  return stranger ? "" : '@' + noreply->login;
}

// An open pull request may hold the commit too, through a rebase. Its people are bystanders.
std::optional<github::PullRequest> merged_by(std::vector<github::PullRequest> candidates,
                                             const std::string& branch) {
  std::erase_if(candidates, [](const github::PullRequest& one) { return !one.merged; });
  if (candidates.empty()) return std::nullopt;
  const auto ours = std::ranges::find(candidates, branch, &github::PullRequest::base_branch);
  return ours != candidates.end() ? *ours : candidates.front();
}

std::optional<github::PullRequest> landed_by_a_bot(github::Api& api, const std::string& repo,
                                                   std::string_view message) {
  for (const auto& [number, title] : github::landings_in(message, repo)) {
    std::optional<github::PullRequest> found = api.find_pull_request({repo, number});
    // A trailer needs no more proof. Its pull request may be open again, after a revert.
    if (found && (title.empty() || (!found->open && trim(found->title) == title))) return found;
  }
  return std::nullopt;
}

std::vector<std::string> code_owners(github::Api& api, const std::string& repo,
                                     const std::string& ref,
                                     const std::vector<std::string>& files) {
  if (files.empty()) return {};
  for (const char* path : {".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"}) {
    if (const auto text = api.file(repo, path, ref)) return github::owners_of(*text, files);
  }
  return {};
}

void add_person(People& people, const github::User& user) {
  if (!user.is_bot && !user.login.empty()) people.others.push_back('@' + user.login);
}

}  // namespace

People people_from_git(const Commit& commit) {
  const std::optional<Noreply> noreply = noreply_of(commit.author_email);
  return {.author = noreply ? '@' + noreply->login : ""};
}

People people_from_github(const PeopleQuestion& question, github::Api& api, const Config& config,
                          Clock& clock) {
  const Commit& commit = question.commit;
  const std::optional<std::string> repo = repository_of(question, *config.github);
  if (!repo) return people_from_git(commit);
  github::CommitDetails details;
  try {
    details = api.commit(*repo, commit.sha);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::TryAgain) throw;
    log::warning("taking the author of {} from git: {}", short_sha(commit.sha), error.what());
  }

  People people;
  if (details.author.login.empty()) {
    people.author = author_by_address(commit, api, clock);
  } else if (!details.author.is_bot) {
    people.author = '@' + details.author.login;
  }
  const std::string branch = question.repository_url.empty() ? config.project.branch : "";
  ask_or_do_without(clock, "the pull request", [&] {
    auto pull_request = merged_by(api.pull_requests_with(*repo, commit.sha), branch);
    if (!pull_request) pull_request = landed_by_a_bot(api, *repo, details.message);
    if (!pull_request) return;
    people.pull_request = pull_request->number;
    people.pull_request_url = pull_request->url;
    add_person(people, pull_request->author);
  });
  ask_or_do_without(clock, "the approvers", [&] {
    if (!people.pull_request) return;
    for (const auto& user : api.approvers({*repo, *people.pull_request})) add_person(people, user);
  });
  ask_or_do_without(clock, "the code owners", [&] {
    const std::vector<std::string> owners = code_owners(api, *repo, branch, details.files);
    people.others.insert(people.others.end(), owners.begin(), owners.end());
  });
  return people;
}

}  // namespace perfsheriff

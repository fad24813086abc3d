#include "bot/report/links.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "bot/report/markdown.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kLongestMention = 140;

}  // namespace

std::optional<HostedRepository> hosted_repository(std::string_view remote) {
  constexpr auto kNowhere = std::string_view::npos;
  const bool web = remote.starts_with("https://");
  const bool url = web || remote.starts_with("ssh://") || remote.starts_with("git://");
  if (!url && remote.find("://") != kNowhere) return std::nullopt;
  if (url) remote.remove_prefix(remote.find("://") + 3);
  // Without a scheme, a remote is either "USER@HOST:PATH" or a local path.
  const std::size_t end = remote.find_first_of(url ? "/" : ":/");
  if (end == kNowhere || (!url && remote[end] == '/')) return std::nullopt;

  std::string_view host = remote.substr(0, end);
  host.remove_prefix(host.rfind('@') + 1);
  if (!web) host = host.substr(0, host.find(':'));
  std::string_view name = remote.substr(end + 1);
  if (name.ends_with('/')) name.remove_suffix(1);
  if (name.ends_with(".git")) name.remove_suffix(4);
  if (name.starts_with('/') || name.find('/') == kNowhere) return std::nullopt;
  return HostedRepository{.host = to_lower(host), .name = std::string(name)};
}

std::string commit_url(std::string_view remote, std::string_view sha) {
  const std::optional<HostedRepository> hosted = hosted_repository(remote);
  return hosted ? fmt::format("https://{}/{}/commit/{}", hosted->host, hosted->name, sha) : "";
}

std::string commit_link(std::string_view remote, std::string_view sha) {
  return markdown::link(markdown::text(short_sha(sha)), commit_url(remote, sha));
}

std::string revision_link(std::string_view remote, const Revision& revision) {
  return is_published(revision) ? markdown::code(revision.version)
                                : commit_link(remote, revision.commit);
}

bool is_mentionable(std::string_view mention) {
  if (!mention.starts_with('@') || mention.size() > kLongestMention) return false;
  const auto is_name = [](std::string_view name) {
    const auto allowed = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
    };
    return !name.empty() && std::ranges::all_of(name, allowed);
  };
  const std::vector<std::string_view> parts = split(mention.substr(1), '/');
  // A login cannot contain a dot, so "@ann.lee" would mention "@ann".
  return parts.size() <= 2 && parts[0].find('.') == std::string_view::npos &&
         std::ranges::all_of(parts, is_name);
}

std::string commit_in_words(const Commit& commit, const People& people, const Culprit& culprit,
                            const Config& config) {
  std::string text = commit_link(culprit_remote(culprit, config), commit.sha);
  if (!culprit.repository.empty()) text += " in " + markdown::code(culprit.repository);
  text += ", " + markdown::code(commit.subject);
  if (people.pull_request && !people.pull_request_url.empty()) {
    const std::string number = fmt::format("#{}", *people.pull_request);
    text += " (" + markdown::link(number, people.pull_request_url) + ")";
  }
  if (is_mentionable(people.author)) return text + ", by " + people.author;
  return commit.author_name.empty() ? text : text + ", by " + markdown::text(commit.author_name);
}

std::string culprit_link(const Case& c, const Config& config) {
  return commit_link(culprit_remote(*c.culprit, config), c.culprit->commits.front().sha);
}

const std::string& culprit_remote(const Culprit& culprit, const Config& config) {
  return culprit.repository.empty() ? config.project.repo : culprit.repository_url;
}

}  // namespace perfsheriff

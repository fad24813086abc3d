#include "bot/report/links.h"

#include <fmt/core.h>

#include "bot/report/markdown.h"
#include "core/base/text.h"

namespace perfsheriff {

std::optional<HostedRepository> hosted_repository(std::string_view remote) {
  constexpr auto kNowhere = std::string_view::npos;
  const bool web = remote.starts_with("https://");
  const bool url = web || remote.starts_with("ssh://") || remote.starts_with("git://");
  if (!url && remote.find("://") != kNowhere) return std::nullopt;
  if (url) remote.remove_prefix(remote.find("://") + 3);
  // With no scheme it is "USER@HOST:PATH", or else a path.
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

}  // namespace perfsheriff

#include <algorithm>

#include "bot/config/sections.h"
#include "core/base/digits.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

bool is_repository_name(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  return parts.size() == 2 && std::ranges::all_of(parts, [](std::string_view part) {
           return is_made_of(part, "-_.") && part != "." && part != "..";
         });
}

std::string read_http_url(const Setting& setting) {
  std::string url = setting.line();
  while (url.ends_with('/')) url.pop_back();
  if ((!url.starts_with("https://") && !url.starts_with("http://")) ||
      url.find(' ') != std::string::npos) {
    throw setting.fault(fmt::format("'{}' is not a URL", setting.line()),
                        "Write https://HOST/PATH");
  }
  return url;
}

struct Address {
  std::string host;
  std::string_view path;
};

// Of "scheme://user@host:port/path" and "user@host:path".
Address address_of(std::string_view url) {
  const std::size_t scheme = url.find("://");
  if (scheme != std::string_view::npos) url.remove_prefix(scheme + 3);
  const std::size_t end = url.find_first_of(scheme == std::string_view::npos ? ":/" : "/");
  std::string_view host = url.substr(0, end);
  host.remove_prefix(host.rfind('@') + 1);
  return {to_lower(host.substr(0, host.find(':'))),
          end == std::string_view::npos ? "" : url.substr(end + 1)};
}

// OWNER/NAME, if `repo` lies on github.com or on the server of `api_url`.
std::optional<std::string> hosted_name(std::string_view repo, std::string_view api_url) {
  auto [host, path] = address_of(repo);
  const std::string api_host = address_of(api_url).host;
  const bool hosted = host == "github.com" || host.ends_with(".github.com") || host == api_host ||
                      "api." + host == api_host;
  for (const std::string_view ending : {"/", ".git"}) {
    if (path.ends_with(ending)) path.remove_suffix(ending.size());
  }
  if (!hosted || !is_repository_name(path)) return std::nullopt;
  return std::string(path);
}

void read_listen(const Setting& listen, ServerConfig& server) {
  const std::string_view text = listen.line();
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon == std::string_view::npos ? 0 : colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto port = parse_integer<std::uint16_t>(text.substr(colon + 1));
  if (!is_made_of(host, bracketed ? ":.%" : ".-") || !port) {
    throw listen.fault(fmt::format("'{}' is not an address and a port", text),
                       R"(Write "127.0.0.1:8080", "0.0.0.0:8080" or "[::1]:8080")");
  }
  server.host = host;
  server.port = *port;
}

}  // namespace

std::string read_repository_name(const Setting& repo) {
  if (!is_repository_name(repo.line())) {
    throw repo.fault(fmt::format("'{}' is not a repository's name", repo.line()),
                     "Write OWNER/NAME");
  }
  return repo.line();
}

GitHubConfig read_github(const Setting& section, const ProjectConfig& project) {
  if (const auto token = section.find("token")) {
    throw token->fault("secrets do not belong in this file",
                       "Set GITHUB_TOKEN or GITHUB_TOKEN_FILE in the environment");
  }
  section.allow_keys({"repo", "source_repo", "api_url", "app"});
  GitHubConfig github;
  github.repo = read_repository_name(section.require("repo", "OWNER/NAME"));
  if (const auto url = section.find("api_url")) github.api_url = read_http_url(*url);
  const auto source = section.find("source_repo");
  github.source_repo = source ? read_repository_name(*source)
                              : hosted_name(project.repo, github.api_url).value_or(github.repo);
  if (const auto app = section.find("app")) {
    app->allow_keys({"id", "private_key_file"});
    github.app = {app->require("id", "1234").word(),
                  app->require("private_key_file", "app.pem").path()};
  }
  return github;
}

std::string source_repo_of(const Config& config) {
  if (config.github) return config.github->source_repo;
  return hosted_name(config.project.repo, GitHubConfig().api_url).value_or("");
}

ServerConfig read_server(const Setting& section) {
  section.allow_keys({"listen", "url", "public"});
  ServerConfig server;
  if (const auto listen = section.find("listen")) read_listen(*listen, server);
  if (const auto url = section.find("url")) server.url = read_http_url(*url);
  if (const auto is_public = section.find("public")) server.is_public = is_public->flag();
  return server;
}

}  // namespace perfsheriff

// The catalogs of builds that are hosted on GitHub: releases, and workflow artifacts.
#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "bot/github/actions.h"
#include "bot/github/client.h"
#include "bot/github/objects.h"
#include "bot/net/crypto.h"
#include "bot/report/markdown.h"
#include "bot/sources/catalog.h"
#include "bot/sources/pip/packaging.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff::sources {
namespace {

// What the release and workflow catalogs have in common.
class GitHubCatalog : public Catalog {
 public:
  // Pages of 100. GitHub lists no more runs or releases than that.
  static constexpr std::size_t kPages = 10;

  // Throws bad input if the configuration names no repository on GitHub.
  explicit GitHubCatalog(const Config& config);

  bool has_downloads() const override { return true; }

 protected:
  // Returns a safe path in the directory for a file whose name is not trusted.
  static std::filesystem::path file_in(const std::filesystem::path& directory, std::string name);

  const Config& config() const { return config_; }
  const std::string& repo() const { return host_.source_repo; }
  github::Client& client() { return client_; }

 private:
  const Config& config_;
  GitHubConfig host_;
  github::Client client_;
};

constexpr std::size_t kLongestName = 240;

// Without a `github` section, issues stay in the store, but builds can still come from GitHub.
GitHubConfig source_host(const Config& config) {
  if (config.github) return *config.github;
  const std::optional<report::HostedRepository> hosted =
      report::hosted_repository(config.project.repo);
  if (!hosted || hosted->host != "github.com") {
    throw bad_input(
        "the source '{}' needs a repository on GitHub. Name it in project.repo or github.repo",
        name_of(config.nightly.source));
  }
  return {.repo = hosted->name, .source_repo = hosted->name};
}

// Anyone may download a public repository's releases, so they need no token. Artifacts do.
GitHubConfig client_config(const Config& config) {
  GitHubConfig host = source_host(config);
  if (config.nightly.source == SourceKind::Releases && !host.app) host.repo.clear();
  return host;
}

GitHubCatalog::GitHubCatalog(const Config& config)
    : config_(config), host_(client_config(config)), client_(host_, system_clock()) {}

fs::path GitHubCatalog::file_in(const fs::path& directory, std::string name) {
  name = std::string(last_bytes(name, kLongestName));
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter == '/' || letter < ' '; }, '_');
  if (name.empty() || name.starts_with('.')) name.insert(0, "_");
  return directory / name;
}

using github::at;
using github::text_at;

constexpr std::string_view kDigest = "sha256:";

// If any tag is a version such as "v1.2", drops the others, such as "ci/1234". Tags have no dates
// by which both kinds could be ordered.
void keep_versions_if_any(std::vector<CatalogEntry>& tags) {
  const auto is_other = [](const CatalogEntry& tag) {
    return !PythonVersion::parse(tag.revision.version);
  };
  if (!std::ranges::all_of(tags, is_other)) std::erase_if(tags, is_other);
}

// A tag without a number, such as "nightly", gets new assets again and again. Each upload is a
// version of its own.
std::string version_of_tag(const std::string& tag, Time uploaded) {
  if (tag.find_first_of("0123456789") != std::string::npos) return tag;
  return tag + "@" + replace_all(replace_all(iso_time(uploaded), "-", ""), ":", "");
}

// Lists a repository's releases with their assets. If `nightly.asset` is not set, it lists the tags
// with their source archives.
class ReleaseCatalog final : public GitHubCatalog {
 public:
  using GitHubCatalog::GitHubCatalog;

  std::vector<CatalogEntry> list() override {
    const std::string& glob = config().nightly.asset;
    std::vector<CatalogEntry> entries;
    // A release added between two requests pushes another onto both pages.
    std::set<std::string> seen;
    for (const std::string& page : client().pages(
             root() + (glob.empty() ? "/tags" : "/releases") + "?per_page=100", kPages)) {
      const Json items = github::parse_response(page);
      if (!items.is_array()) throw try_again("GitHub answered with no list where one was due");
      for (const Json& item : items) {
        CatalogEntry entry = glob.empty() ? read_tag(item) : read_release(item);
        const std::string& version = entry.revision.version;
        if (!entry.files.empty() && is_version_name(version) && seen.insert(version).second) {
          entries.push_back(std::move(entry));
        }
      }
    }
    if (entries.empty()) {
      throw glob.empty()
          ? bad_input("{} has no tags. Check github.source_repo", repo())
          : bad_input("no release of {} has an asset named '{}'. Check nightly.asset", repo(),
                      glob);
    }
    std::ranges::reverse(entries);
    std::ranges::stable_sort(entries, {}, &CatalogEntry::time);
    if (glob.empty()) keep_versions_if_any(entries);
    sort_by_number(entries);  // 1.2.9 may be released after 2.0.
    return entries;
  }

  // Looks up the tag's commit. A release's `target_commitish` is usually a branch, which has moved
  // since.
  bool complete(CatalogEntry& entry) override {
    if (!entry.revision.commit.empty()) return true;
    const std::string path = root() + "/commits/tags/" + tag_url_path(entry.tag);
    const github::HttpResponse response = client().attempt("GET", path);
    if (response.is_gone() || response.status == 422) return true;
    if (response.status != 200) throw github::response_error("GET " + path, response);
    const std::string commit = text_at(github::parse_response(response.body), "/sha");
    if (git::is_full_sha(commit)) entry.revision.commit = commit;
    return true;
  }

  bool download(const CatalogEntry& entry, const fs::path& directory) override {
    const char* accept =
        config().nightly.asset.empty() ? "application/vnd.github+json" : "application/octet-stream";
    return std::ranges::all_of(entry.files, [&](const RemoteFile& remote) {
      const fs::path file = file_in(directory, remote.name);
      if (!client().download(remote.address, file, kLargestFile, accept)) return false;
      if (remote.sha256.empty() || net::sha256_of_file(file) == remote.sha256) return true;
      throw try_again("the asset {} came damaged: its SHA-256 is not the one that GitHub lists",
                      printable(remote.name));
    });
  }

 private:
  static std::string tag_url_path(const std::string& tag) {
    return replace_all(net::percent_encode(tag), "%2F", "/");
  }

  std::string root() const { return "/repos/" + repo(); }

  // Skips a tag without a number, which may move and so identifies no version.
  CatalogEntry read_tag(const Json& tag) const {
    const std::string name = text_at(tag, "/name");
    const std::string commit = text_at(tag, "/commit/sha");
    if (!git::is_full_sha(commit) || version_of_tag(name, {}) != name) return {};
    return {.revision = {.commit = commit, .version = name},
            .files = {{"source.tar.gz", root() + "/tarball/" + commit}}};
  }

  CatalogEntry read_release(const Json& release) const {
    if (at(release, "/draft") == true || !at(release, "/assets").is_array()) return {};
    CatalogEntry entry{.time = github::time_at(release, "/published_at"),
                       .tag = text_at(release, "/tag_name")};
    Time uploaded;
    for (const Json& asset : at(release, "/assets")) {
      const std::string name = text_at(asset, "/name");
      if (!glob_match(config().nightly.asset, name)) continue;
      // An asset is still being uploaded, so the release is incomplete.
      if (const std::string state = text_at(asset, "/state");
          !state.empty() && state != "uploaded") {
        return {};
      }
      const std::string digest = to_lower(text_at(asset, "/digest"));
      entry.files.push_back(
          {name, fmt::format("{}/releases/assets/{}", root(), github::number_at(asset, "/id")),
           digest.starts_with(kDigest) ? digest.substr(kDigest.size()) : ""});
      uploaded = std::max(uploaded, github::time_at(asset, "/updated_at"));
    }
    entry.revision.version = version_of_tag(entry.tag, uploaded);
    if (entry.revision.version != entry.tag) entry.time = uploaded;
    return entry;
  }
};

// Runs for other events may build a stranger's code, even under the branch's name.
constexpr std::array kTrustedEvents{"push", "schedule", "workflow_dispatch", "repository_dispatch"};
// A version is this prefix and the run's id. Run numbers would restart if the workflow's file were
// renamed.
constexpr std::string_view kRunPrefix = "run-";

bool is_zip(const fs::path& file) {
  std::array<char, 4> start{};
  std::ifstream(file, std::ios::binary).read(start.data(), start.size());
  return start == std::array{'P', 'K', '\3', '\4'};
}

// Lists the artifacts of one workflow's successful runs on the project's own branch.
class WorkflowCatalog final : public GitHubCatalog {
 public:
  using GitHubCatalog::GitHubCatalog;

  std::vector<CatalogEntry> list() override {
    const std::string& workflow = config().nightly.workflow;
    const std::string& branch = config().project.branch;
    std::vector<CatalogEntry> entries;
    for (const github::WorkflowRun& run : actions_.runs(
             {.workflow = workflow, .branch = branch, .status = "success", .pages = kPages})) {
      if (run.conclusion != "success" || run.branch != branch || !git::is_full_sha(run.head) ||
          to_lower(run.head_repo) != to_lower(repo()) ||
          std::ranges::count(kTrustedEvents, run.event) == 0) {
        continue;
      }
      entries.push_back(
          {.revision = {.commit = run.head, .version = fmt::format("{}{}", kRunPrefix, run.id)},
           .time = run.created_at});
    }
    if (entries.empty()) {
      throw bad_input(
          "{} has no successful run of {} on its own branch {}, by a push, a schedule or a "
          "dispatch. Check nightly.workflow and project.branch",
          repo(), workflow, branch);
    }
    std::ranges::reverse(entries);
    return entries;
  }

  bool complete(CatalogEntry& entry) override {
    const std::int64_t run = std::stoll(entry.revision.version.substr(kRunPrefix.size()));
    entry.files.clear();
    for (const github::Artifact& artifact : actions_.run_artifacts(run)) {
      if (!glob_match(config().nightly.artifact, artifact.name)) continue;
      // A rerun has an artifact from each attempt. Keep the newest, which is listed first.
      if (std::ranges::count(entry.files, artifact.name, &RemoteFile::name) > 0) continue;
      if (artifact.expired) return false;
      entry.files.push_back({artifact.name, std::to_string(artifact.id), artifact.sha256});
    }
    return !entry.files.empty();
  }

  bool download(const CatalogEntry& entry, const fs::path& directory) override {
    return std::ranges::all_of(entry.files, [&](const RemoteFile& remote) {
      const fs::path file = file_in(directory, remote.name);
      if (!actions_.download(
              {.id = std::stoll(remote.address), .name = remote.name, .sha256 = remote.sha256},
              file, kLargestFile)) {
        return false;
      }
      // Mark zips for unpacking. A single file may have been uploaded as it is, and a wheel must
      // stay packed.
      if (is_zip(file) && file.extension() != ".whl") fs::rename(file, file.string() + ".zip");
      return true;
    });
  }

 private:
  github::Actions actions_{client(), repo()};
};

}  // namespace

std::unique_ptr<Catalog> make_release_catalog(const Config& config) {
  return std::make_unique<ReleaseCatalog>(config);
}

std::unique_ptr<Catalog> make_workflow_catalog(const Config& config) {
  return std::make_unique<WorkflowCatalog>(config);
}

}  // namespace perfsheriff::sources

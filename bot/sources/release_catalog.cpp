// A repository's releases with their assets or, with no `asset`, its tags with their sources.

#include <algorithm>
#include <set>

#include "bot/github/crypto.h"
#include "bot/github/fields.h"
#include "bot/github/refusal.h"
#include "bot/sources/hosted_catalog.h"
#include "bot/sources/numbering.h"
#include "bot/sources/pep440.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff {
namespace {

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
      const Json items = github::read_answer(page);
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
    const std::string path = root() + "/commits/tags/" + path_of(entry.tag);
    const github::HttpResponse response = client().attempt("GET", path);
    if (response.is_gone() || response.status == 422) return true;
    if (response.status != 200) throw github::refusal_of("GET " + path, response);
    const std::string commit = text_at(github::read_answer(response.body), "/sha");
    if (is_full_sha(commit)) entry.revision.commit = commit;
    return true;
  }

  bool download(const CatalogEntry& entry, const fs::path& folder) override {
    const char* accept =
        config().nightly.asset.empty() ? "application/vnd.github+json" : "application/octet-stream";
    return std::ranges::all_of(entry.files, [&](const RemoteFile& remote) {
      const fs::path file = file_in(folder, remote.name);
      if (!client().download(remote.address, file, kLargestFile, accept)) return false;
      if (remote.sha256.empty() || github::sha256_of_file(file) == remote.sha256) return true;
      throw try_again("the asset {} came damaged: its SHA-256 is not the one that GitHub lists",
                      printable(remote.name));
    });
  }

 private:
  static std::string path_of(const std::string& tag) {
    return replace_all(github::percent_encode(tag), "%2F", "/");
  }

  std::string root() const { return "/repos/" + repo(); }

  // Skips a tag without a number, which may move and so identifies no version.
  CatalogEntry read_tag(const Json& tag) const {
    const std::string name = text_at(tag, "/name");
    const std::string commit = text_at(tag, "/commit/sha");
    if (!is_full_sha(commit) || version_of_tag(name, {}) != name) return {};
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

}  // namespace

std::unique_ptr<Catalog> make_release_catalog(const Config& config) {
  return std::make_unique<ReleaseCatalog>(config);
}

}  // namespace perfsheriff

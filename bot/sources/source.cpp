#include "bot/sources/source.h"

#include <algorithm>

#include "bot/sources/catalog.h"
#include "bot/sources/git/git_source.h"
#include "bot/sources/git/mirrors.h"
#include "core/base/numbers.h"

namespace perfsheriff::sources {
namespace {

// An index keeps serving a flavour long after its nightlies have stopped, so warn at this age.
constexpr Duration kOldNightly = 7 * 24h;

bool is_git(const Config& config) { return config.nightly.source == SourceKind::Git; }

// Returns nothing if `name` is not a version, and should be resolved by git.
std::optional<PlacedRevision> find_version(const Config& config, Catalog& catalog,
                                           const std::string& name) {
  const bool has_repo = !config.project.repo.empty();
  if (has_repo && !is_version_name(name)) return std::nullopt;
  VersionIndex index(config, catalog);
  if (has_repo) return index.find(name);
  // Without a repository, the branch's name stands for the newest version.
  return name == config.project.branch ? index.last(1).back() : index.require(name);
}

// The source for builds that are installed and not compiled. It passes lookups about commits on to
// the git source.
class PublishedSource final : public Source {
 public:
  explicit PublishedSource(const Config& config)
      : config_(config), catalog_(make_catalog(config)), git_(make_git_source(config)) {}

  void add_answerers(Answerers& answerers) override {
    git_->add_answerers(answerers);
    const auto answerer = [this](const auto& question) { return answer(question); };
    add_answerer<PollQuestion>(answerers, answerer);
    add_answerer<VersionsQuestion>(answerers, answerer);
    add_answerer<OriginQuestion>(answerers, answerer);
    add_answerer<RevisionQuestion>(answerers, answerer);
  }

  void supply(Job& job) override {
    git_->supply(job);
    job.downloads.clear();
    if (!catalog_->has_downloads()) return;
    for (const auto& [recipe, revision] : job.builds) {
      if (is_published(revision) &&
          std::ranges::count(job.downloads, revision.version, &Download::version) == 0) {
        job.downloads.push_back({revision.version, obtain_download(config_, *catalog_, revision)});
      }
    }
  }

 private:
  Poll answer(const PollQuestion& question) {
    VersionIndex index(config_, *catalog_);
    Poll poll{.tip = index.last(1).back()};
    std::ranges::copy_if(question.known, std::back_inserter(poll.orphaned),
                         [&](const std::string& known) { return index.is_withdrawn(known); });
    return poll;
  }

  std::vector<PlacedRevision> answer(const VersionsQuestion& question) {
    return VersionIndex(config_, *catalog_).range(question.first, question.last);
  }

  Revision answer(const OriginQuestion& question) {
    return find_version_commit(config_, question.published);
  }

  NamedRevision answer(const RevisionQuestion& question) {
    const std::optional<PlacedRevision> version =
        question.pull_request == 0 ? find_version(config_, *catalog_, question.name) : std::nullopt;
    if (!version) return find_named_revision(config_, question);
    return {.revision = version->revision,
            .foreign = false,
            .on_branch = true,
            .descends = !question.ancestor.empty() && descends(*version, question.ancestor)};
  }

  // Whether `version` comes after `ancestor`. If its commit is unknown, this assumes that it does.
  bool descends(const PlacedRevision& version, const std::string& ancestor) {
    if (const auto earlier = VersionIndex(config_, *catalog_).find(ancestor)) {
      return earlier->position <= version.position;
    }
    const std::string commit = find_version_commit(config_, version.revision).commit;
    if (commit.empty()) return true;
    const git::History history = project_mirror(config_).history();
    return history.has(ancestor) && history.merge_base(ancestor, commit) == ancestor;
  }

  const Config& config_;
  std::unique_ptr<Catalog> catalog_;
  std::unique_ptr<Source> git_;
};

}  // namespace

std::unique_ptr<Source> make_source(const Config& config) {
  return is_git(config) ? make_git_source(config) : std::make_unique<PublishedSource>(config);
}

PlacedRevision resolve_build(const Config& config, const std::string& name) {
  if (is_git(config)) return resolve_revision(config, name);
  const std::unique_ptr<Catalog> catalog = make_catalog(config);
  if (auto version = find_version(config, *catalog, name)) return *std::move(version);
  try {
    return resolve_revision(config, name);
  } catch (const Error& no_commit) {
    if (no_commit.kind() != Error::Kind::BadInput || !is_version_name(name)) throw;
    try {
      return VersionIndex(config, *catalog).require(name);
    } catch (const Error& no_version) {
      throw bad_input("{}. Also, {}", no_version.what(), no_commit.what());
    }
  }
}

std::vector<PlacedRevision> last_builds(const Config& config, std::size_t count) {
  if (is_git(config)) return last_revisions(config, count);
  return VersionIndex(config, *make_catalog(config)).last(count);
}

CatalogProbe probe_catalog(const Config& config) {
  const std::unique_ptr<Catalog> catalog = make_catalog(config);
  std::vector<CatalogEntry> entries = catalog->list();
  const CatalogEntry newest = last_installable(*catalog, entries, 1).back();
  CatalogProbe probe{newest.revision};
  if (config.nightly.source != SourceKind::Pip) return probe;

  std::erase_if(entries, [](const CatalogEntry& one) { return one.withdrawn; });
  if (!catalog->complete(entries.back())) {
    probe.warnings.push_back("a newer version is passed over: " + entries.back().problem);
  } else if (newest.time) {
    const Duration age = system_clock().now() - *newest.time;
    if (age > config.nightly.stale_after.value_or(kOldNightly)) {
      probe.warnings.push_back(fmt::format(
          "it is {} old. Check that the index still gets builds for this Python and this flavour",
          format_duration(age)));
    }
  }
  return probe;
}

}  // namespace perfsheriff::sources

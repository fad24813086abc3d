// The catalog of a Python package index. The runner installs from a public index by itself. If the
// index needs credentials, the bot downloads the wheels, so that measured code never sees them.
#include <algorithm>
#include <map>
#include <mutex>

#include "bot/config/secrets.h"
#include "bot/github/http.h"
#include "bot/net/url.h"
#include "bot/sources/pip/package_sets.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/git/program.h"
#include "core/model/build.h"
#include "core/process/process.h"

namespace perfsheriff::sources {
namespace {

constexpr std::uint64_t kLargestPage = 64 << 20;

// Prints, for example, "11 7 x86_64 36 False".
constexpr const char* kDescribePython = R"(import os, sys
try:
    glibc_minor = os.confstr("CS_GNU_LIBC_VERSION").split(".")[1]
except (AttributeError, OSError, ValueError):
    glibc_minor = "musl"
print(*sys.version_info[1:3], os.uname().machine, glibc_minor, "t" in sys.abiflags))";

// Describes this machine's Python. Unset if no testbed is local, since the wheels may then be for
// another kind of machine.
std::optional<Interpreter> local_python(const Config& config) {
  if (std::ranges::count(config.testbeds, ExecutorKind::Local, &TestbedConfig::executor) == 0) {
    return std::nullopt;
  }
  const process::CommandResult captured =
      process::capture({.arguments = {"python3", "-I", "-S", "-c", kDescribePython},
                        .directory = config.directory,
                        .timeout = 1min});
  const std::vector<std::string_view> words = split(trim(captured.out), ' ');
  const auto number = [&](std::size_t place) -> std::optional<int> {
    const std::optional<double> read =
        words.size() == 5 ? parse_number(words[place]) : std::nullopt;
    return read ? std::optional(static_cast<int>(*read)) : std::nullopt;
  };
  const std::optional<int> minor = number(0);
  if (!minor)
    throw bad_input("the pip source needs a python3 that works: {}", printable(captured.err));
  return Interpreter{.minor = *minor,
                     .machine = std::string(words[2]),
                     .micro = number(1).value_or(0),
                     .glibc_minor = number(3),
                     .free_threaded = words[4] == "True"};
}

std::string describe(const std::optional<Interpreter>& python) {
  if (!python) return "Linux";
  return fmt::format(
      "Python 3.{}{} on {} Linux with {}", python->minor, python->free_threaded ? "t" : "",
      python->machine,
      python->glibc_minor ? fmt::format("glibc 2.{}", *python->glibc_minor) : "musl");
}

class PipCatalog final : public Catalog {
 public:
  explicit PipCatalog(const Config& config) : config_(config) {}

  std::vector<CatalogEntry> list() override {
    const std::optional<Interpreter> python = local_python(config_);
    std::vector<IndexedPackage> packages;
    packages.reserve(config_.nightly.packages.size());
    for (const std::string& name : config_.nightly.packages) packages.push_back(read(name, python));
    const auto sets =
        std::make_shared<const PackageSets>(std::move(packages), config_.nightly.local_tag);
    const std::scoped_lock lock(mutex_);
    sets_ = sets;
    requirements_.clear();
    return sets->entries();
  }

  bool complete(CatalogEntry& entry) override {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const PackageSets> sets = sets_;
    lock.unlock();
    return sets->complete(entry, [this](const auto& package, const auto& version) {
      return requirements(package, version);
    });
  }

  bool precedes(const std::string& one, const std::string& other) const override {
    const auto first = PythonVersion::parse(one);
    const auto second = PythonVersion::parse(other);
    return first && second && *first < *second;
  }

  bool has_downloads() const override { return index_url() != git::public_url(index_url()); }

  // Downloads only wheels. To read a source archive, pip would run its code with access to the
  // credentials.
  bool download(const CatalogEntry& entry, const std::filesystem::path& directory) override {
    process::Command pip{
        .arguments = {"python3", "-I", "-m", "pip", "download", "--quiet", "--no-input",
                      "--disable-pip-version-check", "--no-cache-dir",
                      "--only-binary=:all:", "--dest", directory},
        .directory = config_.directory,
        .environment = {{"PIP_INDEX_URL", index_url()}, {"PIP_NO_INDEX", std::nullopt}},
        .timeout = config_.project.recipe.timeout};
    std::ranges::copy(pip_requirements(entry.revision), std::back_inserter(pip.arguments));
    const process::CommandResult ended = process::capture(pip);
    if (ended.status == 0) return true;
    if (ended.err.find("No module named pip") != std::string::npos) {
      throw bad_input(
          "an index with credentials needs pip for python3. On Debian, install python3-pip");
    }
    throw try_again("`python3 -m pip download` of {} {}: {}", entry.revision.version,
                    ended.timed_out ? "passed project.build_timeout" : "failed",
                    stderr_tail(ended.err));
  }

 private:
  // The index's URL, with its credentials and a trailing slash. The credentials are registered as
  // secrets, so that messages mask them.
  std::string index_url() const {
    std::string url = config_.nightly.index_url;
    if (const std::optional<std::string> token = read_secret("PERFSHERIFF_INDEX_TOKEN")) {
      const std::size_t colon = token->find(':');
      const bool has_user = colon != std::string::npos;
      url = git::public_url(url);
      url.insert(url.find("://") + 3,
                 fmt::format("{}:{}@",
                             net::percent_encode(has_user ? token->substr(0, colon) : "__token__"),
                             net::percent_encode(token->substr(colon + 1))));
    }
    if (const std::optional<net::Url> parts = net::parse_url(url)) {
      const std::string& secret = parts->password.empty() ? parts->user : parts->password;
      if (!secret.empty()) register_secret(secret);
    }
    return url.ends_with('/') ? url : url + '/';
  }

  IndexedPackage read(const std::string& name, const std::optional<Interpreter>& python) const {
    const std::string url = index_url() + normal_package_name(name) + '/';
    const github::Document page =
        github::get({.url = url,
                     .limit = kLargestPage,
                     .headers = {{"Accept",
                                  "application/vnd.pypi.simple.v1+json, "
                                  "application/vnd.pypi.simple.v1+html;q=0.1, text/html;q=0.01"}}});
    const InputLocation place{git::public_url(url)};
    if (!page.found) {
      throw bad_input_at(place, "the index has no such package",
                         "Check nightly.packages, and that nightly.index_url is pip's --index-url");
    }
    IndexedPackage package{name, read_index_page(page.body, name, python, place.file), page.url};
    if (package.versions.empty()) {
      throw bad_input_at(place,
                         fmt::format("it lists no file of {} for {}", name, describe(python)),
                         "Check nightly.index_url, and which python3 is on PATH");
    }
    return package;
  }

  using Requirements = std::optional<std::vector<Requirement>>;

  Requirements requirements(const IndexedPackage& package, const IndexedVersion& version) {
    const std::optional<net::Url> page = net::parse_url(package.page_url);
    if (!page || version.metadata_link.empty()) return std::nullopt;
    const std::optional<net::Url> file = net::resolve_url(*page, version.metadata_link);
    if (!file) return std::nullopt;
    std::unique_lock lock(mutex_);
    if (const auto known = requirements_.find(file->text()); known != requirements_.end()) {
      return known->second;
    }
    lock.unlock();
    Requirements read = fetch_requirements(*file);
    lock.lock();
    return requirements_[file->text()] = std::move(read);
  }

  Requirements fetch_requirements(const net::Url& file) const {
    std::string url = file.text();
    const std::optional<net::Url> index = net::parse_url(index_url());
    if (index && index->origin() == file.origin() && has_downloads()) {
      url.insert(url.find("://") + 3, fmt::format("{}:{}@", net::percent_encode(index->user),
                                                  net::percent_encode(index->password)));
    }
    try {
      const github::Document metadata = github::get({.url = url, .limit = kLargestPage});
      if (metadata.found) return read_requirements(metadata.body);
    } catch (const Error& error) {
      // Not fatal, since a storage bucket answers 403 for a missing file.
      if (error.kind() != Error::Kind::BadInput) throw;
      log::warning("a wheel's requirements are unknown: {}", error.what());
    }
    return std::nullopt;
  }

  const Config& config_;
  std::mutex mutex_;                                  // Guards the members below.
  std::shared_ptr<const PackageSets> sets_;           // From the last call of list().
  std::map<std::string, Requirements> requirements_;  // By URL. list() clears it.
};

}  // namespace

std::unique_ptr<Catalog> make_pip_catalog(const Config& config) {
  return std::make_unique<PipCatalog>(config);
}

}  // namespace perfsheriff::sources

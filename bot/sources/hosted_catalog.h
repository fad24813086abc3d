// What the catalogs of builds on GitHub have in common.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "bot/github/client.h"
#include "bot/sources/catalog.h"

namespace perfsheriff {

// What the release and workflow catalogs have in common.
class GitHubCatalog : public Catalog {
 public:
  // Pages of 100. GitHub lists no more runs or releases than that.
  static constexpr std::size_t kPages = 10;

  // Throws bad input if the configuration names no repository on GitHub.
  explicit GitHubCatalog(const Config& config);

  bool has_downloads() const override { return true; }

 protected:
  // Returns a safe path in `folder` for a file whose name is not trusted.
  static std::filesystem::path file_in(const std::filesystem::path& folder, std::string name);

  const Config& config() const { return config_; }
  const std::string& repo() const { return host_.source_repo; }
  github::Client& client() { return client_; }

 private:
  const Config& config_;
  GitHubConfig host_;
  github::Client client_;
};

}  // namespace perfsheriff

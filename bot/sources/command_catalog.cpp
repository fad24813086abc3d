// The catalog of versions that the `nightly.list` script prints: one on each line, oldest first,
// optionally followed by its commit.

#include <algorithm>
#include <set>

#include "bot/sources/catalog.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/process/process.h"

namespace perfsheriff::sources {
namespace {

constexpr Duration kTimeLimit = 5min;
constexpr std::size_t kLargestOutput = 4 << 20;
constexpr const char* kOutput = "the output of nightly.list";

bool is_sha(std::string_view text) { return looks_like_sha(text) && text.size() <= 40; }

// Sorts by number if the script printed the versions newest first, as many tools do, or
// alphabetically, as `ls` does (1.10 before 1.9). Any other order is taken to be deliberate.
void fix_order(std::vector<CatalogEntry>& entries) {
  const auto name = [](const CatalogEntry& one) -> std::string_view {
    return one.revision.version;
  };
  std::vector<CatalogEntry> sorted = entries;
  if (!sort_by_number(sorted)) return;
  if (std::ranges::is_sorted(entries, {}, name) ||
      std::ranges::is_sorted(entries, std::greater(), name) ||
      std::ranges::equal(entries.rbegin(), entries.rend(), sorted.begin(), sorted.end(), {}, name,
                         name)) {
    entries = std::move(sorted);
  }
}

std::vector<CatalogEntry> read_versions(const std::string& text) {
  std::vector<CatalogEntry> entries;
  std::set<std::string_view> seen;
  InputLocation place{kOutput};
  for (std::string_view line : split(text, '\n')) {
    ++place.line;
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    const std::string_view version = line.substr(0, line.find_first_of(" \t"));
    const std::string commit = to_lower(trim(line.substr(version.size())));
    if (!is_version_name(version) || (!commit.empty() && !is_sha(commit))) {
      throw bad_input_at(
          place, fmt::format("'{}' is no version", printable(first_bytes(redact(line), 100))),
          "Print VERSION or VERSION SHA on each line, and all else to standard error");
    }
    if (!seen.insert(version).second) continue;
    entries.push_back({.revision = {.commit = commit, .version = std::string(version)}});
  }
  if (entries.empty()) {
    throw bad_input_at({kOutput}, "there is no version", "Print one on each line, oldest first");
  }
  fix_order(entries);
  return entries;
}

class CommandCatalog final : public Catalog {
 public:
  explicit CommandCatalog(const Config& config) : config_(config) {}

  // The script is the operator's own, so it keeps the bot's secrets, which it may need.
  std::vector<CatalogEntry> list() override {
    const std::string limited = fmt::format(
        R"(bash --noprofile --norc -eo pipefail -c "$1" | head -c {})", kLargestOutput + 1);
    process::CommandResult ended =
        process::capture({.arguments = {"bash", "--noprofile", "--norc", "-o", "pipefail", "-c",
                                        limited, "list", config_.nightly.list},
                          .directory = config_.directory,
                          .environment = {{"PERFSHERIFF_CONFIG_DIR", config_.directory}},
                          .timeout = kTimeLimit});
    if (ended.out.size() > kLargestOutput) {
      throw bad_input_at({kOutput}, "it is longer than 4 MiB", "Print only the latest versions");
    }
    if (ended.timed_out)
      throw try_again("nightly.list ran for over {}", format_duration(kTimeLimit));
    if (ended.status != 0) {
      // The shell exits with these if the script is not executable, or is missing.
      const bool mistake = ended.status == 126 || ended.status == 127;
      throw Error(mistake ? Error::Kind::BadInput : Error::Kind::TryAgain,
                  fmt::format("nightly.list exited with status {}: {}", ended.status,
                              stderr_tail(ended.err)));
    }
    return read_versions(normalize_text(std::move(ended.out), kOutput));
  }

 private:
  const Config& config_;
};

}  // namespace

std::unique_ptr<Catalog> make_command_catalog(const Config& config) {
  return std::make_unique<CommandCatalog>(config);
}

}  // namespace perfsheriff::sources

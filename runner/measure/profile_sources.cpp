#include "runner/measure/profile_sources.h"

#include <fmt/core.h>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/process/process.h"

namespace perfsheriff::runner {
namespace {

std::optional<std::uint64_t> parse_0x(std::string_view word) {
  return word.starts_with("0x") ? parse_integer<std::uint64_t>(word.substr(2), 16) : std::nullopt;
}

// Maps the addresses of these file offsets back to them. `headers` has a line for each segment:
// "LOAD offset address physical-address size …".
std::map<std::uint64_t, std::uint64_t> offsets_by_address(std::string_view headers,
                                                          std::span<const std::uint64_t> offsets) {
  std::map<std::uint64_t, std::uint64_t> found;
  for (const std::string_view line : formats::Lines(headers)) {
    std::vector<std::string_view> words = split(line, ' ');
    std::erase(words, "");
    if (words.size() < 5 || words[0] != "LOAD") continue;
    const auto start = parse_0x(words[1]);
    const auto address = parse_0x(words[2]);
    const auto size = parse_0x(words[4]);
    if (!start || !address || !size) continue;
    for (const std::uint64_t offset : offsets) {
      if (offset >= *start && offset - *start < *size) found[*address + offset - *start] = offset;
    }
  }
  return found;
}

}  // namespace

std::string binary_in_build(const fs::path& file, const BuildDirectory& build) {
  std::error_code missing;
  const fs::path root = fs::canonical(build.root, missing);
  const fs::path real = fs::canonical(file, missing);
  if (root.empty() || real.empty() || !sandbox::is_within(real, root)) return "";
  return real.lexically_relative(BuildDirectory{root}.source());
}

std::string source_in_checkout(std::string_view file, const BuildDirectory& build) {
  const std::string path = fs::path(file).lexically_normal();
  std::vector<std::string> candidates;
  if (!path.starts_with('/')) {
    // It is relative to a directory of the build, which is unknown.
    std::string_view rest = path;
    while (rest.starts_with("../")) rest.remove_prefix(3);
    candidates.emplace_back(rest);
  }
  // The directory need not be this build's: ccache keeps the path of the first build that compiled
  // a file.
  const std::string checkout = fmt::format("/{}/", build.source().filename().string());
  for (std::size_t at = path.find(checkout); at != std::string::npos;
       at = path.find(checkout, at + 1)) {
    candidates.push_back(path.substr(at + checkout.size()));
  }
  // An installed Python package is a copy of a directory in the checkout.
  constexpr std::string_view kInstalled = "/site-packages/";
  if (const std::size_t at = path.rfind(kInstalled); at != std::string::npos) {
    const std::string module = path.substr(at + kInstalled.size());
    candidates = {module, "src/" + module, "python/" + module};
  }
  for (const std::string& candidate : candidates) {
    std::error_code missing;
    if (fs::is_regular_file(build.source() / candidate, missing)) return candidate;
  }
  return "";
}

std::map<std::uint64_t, std::string> source_files(const std::string& binary,
                                                  std::span<const std::uint64_t> offsets,
                                                  const ToolRunner& run) {
  const std::optional<fs::path> readelf = process::find_program("readelf");
  const std::optional<fs::path> addr2line = process::find_program("addr2line");
  if (!readelf || !addr2line) return {};
  const auto by_address =
      offsets_by_address(run({*readelf, "--program-headers", "--wide", binary}), offsets);
  if (by_address.empty()) return {};
  std::vector<std::string> arguments{*addr2line, "--addresses", "--inlines", "--exe=" + binary};
  for (const auto& [address, offset] : by_address)
    arguments.push_back(fmt::format("{:x}", address));

  // Each address is followed by a "file:line" for each inlined call, and last for the function.
  std::map<std::uint64_t, std::string> files;
  auto current = by_address.end();
  const std::string places = run(std::move(arguments));
  for (const std::string_view line : formats::Lines(places)) {
    if (const auto address = parse_0x(line)) {
      current = by_address.find(*address);
    } else if (current != by_address.end()) {
      files[current->second] = line.substr(0, line.rfind(':'));
    }
  }
  return files;
}

}  // namespace perfsheriff::runner

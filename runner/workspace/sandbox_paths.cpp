#include "runner/workspace/sandbox_paths.h"

#include <algorithm>
#include <deque>

#include <unistd.h>

#include "core/base/environment.h"
#include "core/base/text.h"
#include "core/process/linux.h"

namespace perfsheriff::sandbox {
namespace {

constexpr int kMaxSymlinks = 40;  // The kernel's own limit on symlinks in a path.
constexpr std::uintmax_t kLargestSettingsFile = 1 << 20;

}  // namespace

std::string value_in(const Environment& variables, std::string_view name) {
  const auto found = variables.find(std::string(name));
  return found == variables.end() ? "" : found->second;
}

std::vector<fs::path> expand(std::string_view pattern, const Environment& variables) {
  std::string text(pattern);
  if (text.starts_with('~')) text.replace(0, 1, "$HOME");
  if (text.starts_with('$')) {
    const std::size_t end = std::min(text.find('/'), text.size());
    const std::string value = value_in(variables, text.substr(1, end - 1));
    if (!value.starts_with('/')) return {};
    text.replace(0, end, value);
  }
  const fs::path path = text;
  if (!pattern.ends_with('*')) return {path};
  std::vector<fs::path> matches;
  const std::string glob = path.filename();
  for (const std::string& name : process::list_entry_names(path.parent_path())) {
    if (glob_match(glob, name)) matches.push_back(path.parent_path() / name);
  }
  return matches;
}

std::optional<ResolvedPath> resolve_links(const fs::path& path) {
  if (!path.is_absolute() || ::access(path.c_str(), F_OK) != 0) return std::nullopt;
  const std::string& text = path.native();
  const bool is_plain =
      text.find("/./") == std::string::npos && text.find("..") == std::string::npos &&
      text.find("//") == std::string::npos && !text.ends_with('/') && !text.ends_with('.');
  if (is_plain && process::open_without_links(path)) return ResolvedPath{path};  // The usual case.
  ResolvedPath resolved;
  std::deque<fs::path> rest(path.begin(), path.end());
  for (int followed = 0; !rest.empty() && followed < kMaxSymlinks;) {
    const fs::path name = std::move(rest.front());
    rest.pop_front();
    if (name.empty() || name == ".") continue;
    fs::path next = name == ".." ? resolved.path.parent_path() : resolved.path / name;
    std::error_code no_link;
    const fs::path target = fs::read_symlink(next, no_link);
    if (no_link) {
      resolved.path = std::move(next);
    } else {
      resolved.links[next] = target;
      rest.insert(rest.begin(), target.begin(), target.end());
      ++followed;
    }
  }
  return rest.empty() ? std::optional(resolved) : std::nullopt;
}

fs::path real_path(const fs::path& path) {
  return resolve_links(path).value_or(ResolvedPath{}).path;
}

void set_access(Policy& policy, const fs::path& path, Access access) {
  if (auto resolved = resolve_links(path)) {
    policy.paths[resolved->path] = access;
    policy.links.merge(resolved->links);
  }
}

bool holds_credential(const fs::path& file) {
  std::error_code unreadable;
  if (fs::file_size(file, unreadable) > kLargestSettingsFile) return false;
  const std::string text = process::read_kernel_file(file).value_or("");
  return std::ranges::any_of(split(text, '\n'), [](std::string_view whole) {
    const std::string_view line = trim(whole);
    if (line.starts_with('#')) return false;
    const std::string lower = to_lower(line);
    if (has_url_credentials(line) || lower.find("authorization:") != std::string::npos ||
        lower.find("<password>") != std::string::npos || lower.starts_with("npmauth")) {
      return true;
    }
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) return false;
    const std::string_view value = trim(line.substr(equals + 1));
    return is_secret_name(trim(line.substr(0, equals))) && value.size() >= 8 &&
           value.find('$') == std::string_view::npos;
  });
}

}  // namespace perfsheriff::sandbox

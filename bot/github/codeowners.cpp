#include "bot/github/codeowners.h"

#include <algorithm>
#include <map>

#include "core/base/text.h"

namespace perfsheriff::github {
namespace {

struct Entry {
  std::vector<std::string> segments;  // Globs, of which "**" stands for any number of folders.
  std::vector<std::string> owners;
};

// Blanks part the words, unless a backslash escapes them.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words(1);
  for (std::size_t at = 0; at < line.size() && line[at] != '#'; ++at) {
    if (line.substr(at).starts_with("\\ ")) {
      words.back() += line[++at];
    } else if (line[at] == ' ' || line[at] == '\t' || line[at] == '\r') {
      words.emplace_back();
    } else {
      words.back() += line[at];
    }
  }
  std::erase(words, "");
  return words;
}

// The globs that match a whole path where the pattern matches the file or a folder above it.
std::vector<std::string> segments_of(std::string_view pattern) {
  const bool folder = pattern.ends_with('/');
  if (folder) pattern.remove_suffix(1);
  std::vector<std::string> segments;
  if (pattern.find('/') == std::string_view::npos) segments.emplace_back("**");
  for (const std::string_view part : split(pattern, '/')) {
    if (!part.empty()) segments.emplace_back(part);
  }
  if (folder) segments.emplace_back("*");
  // Unlike in gitignore, "docs/*" does not reach into subfolders.
  if (folder || !pattern.ends_with("/*")) segments.emplace_back("**");
  return segments;
}

bool matches(const std::vector<std::string>& segments, const std::vector<std::string_view>& path) {
  std::vector<char> reached(path.size() + 1);  // By the segments so far, for each length of path.
  reached[0] = 1;
  for (const std::string& segment : segments) {
    if (segment == "**") {
      std::fill(std::ranges::find(reached, 1), reached.end(), 1);
      continue;
    }
    for (std::size_t length = path.size(); length > 0; --length) {
      reached[length] = reached[length - 1] != 0 && glob_match(segment, path[length - 1]) ? 1 : 0;
    }
    reached[0] = 0;
  }
  return reached.back() != 0;
}

std::vector<Entry> entries_of(std::string_view text) {
  std::vector<Entry> entries;
  for (const std::string_view line : split(text, '\n')) {
    std::vector<std::string> words = words_of(line);
    if (words.empty() || words[0].starts_with('!') || words[0].find('[') != std::string::npos) {
      continue;
    }
    Entry entry{.segments = segments_of(words[0]), .owners = {words.begin() + 1, words.end()}};
    const auto has_at = [](const std::string& word) { return word.find('@') != std::string::npos; };
    if (!std::ranges::all_of(entry.owners, has_at)) continue;  // GitHub skips a bad line.
    // An e-mail address cannot be mentioned.
    std::erase_if(entry.owners, [](const std::string& owner) { return !owner.starts_with('@'); });
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

std::vector<std::string> owners_of(std::string_view codeowners,
                                   const std::vector<std::string>& paths) {
  const std::vector<Entry> entries = entries_of(codeowners);
  std::vector<std::string> owners;
  std::map<std::string, int> files_owned;
  for (const std::string& path : paths) {
    const std::vector<std::string_view> parts = split(path, '/');
    const auto last = std::find_if(entries.rbegin(), entries.rend(), [&](const Entry& entry) {
      return matches(entry.segments, parts);
    });
    if (last == entries.rend()) continue;
    for (const std::string& owner : last->owners) {
      if (files_owned[owner]++ == 0) owners.push_back(owner);
    }
  }
  std::ranges::stable_sort(owners, std::ranges::greater(),
                           [&](const std::string& owner) { return files_owned[owner]; });
  return owners;
}

}  // namespace perfsheriff::github

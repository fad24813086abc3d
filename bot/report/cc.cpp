#include "bot/report/cc.h"

#include <algorithm>
#include <cctype>

#include "bot/config/rules.h"
#include "bot/report/findings.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// A commit that touches the whole tree must not call in all its owners.
constexpr std::size_t kMostFromGitHub = 10;
// GitHub notifies about fifty for one text.
constexpr std::size_t kMostMentions = 50;
constexpr std::size_t kMostLabels = 50;
constexpr std::size_t kLongestMention = 140;

// GitHub tells neither logins nor labels apart by their case.
void add_once(std::vector<std::string>& list, const std::string& entry, std::size_t most) {
  const auto same = [&](const std::string& other) { return to_lower(other) == to_lower(entry); };
  if (list.size() < most && std::ranges::none_of(list, same)) list.push_back(entry);
}

void mention(std::vector<std::string>& list, const std::vector<std::string>& people,
             std::size_t most) {
  for (const std::string& person : people) {
    if (is_mentionable(person)) add_once(list, person, most);
  }
}

}  // namespace

bool is_mentionable(std::string_view mention) {
  if (!mention.starts_with('@') || mention.size() > kLongestMention) return false;
  const auto is_name = [](std::string_view name) {
    const auto allowed = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
    };
    return !name.empty() && std::ranges::all_of(name, allowed);
  };
  const std::vector<std::string_view> parts = split(mention.substr(1), '/');
  // A login has no dot: "@ann.lee" would call "@ann".
  return parts.size() <= 2 && parts[0].find('.') == std::string_view::npos &&
         std::ranges::all_of(parts, is_name);
}

std::vector<std::string> cc_of(const Case& c, const Config& config) {
  std::vector<std::string> cc;
  if (blames_a_commit(c)) {
    mention(cc, {c.people.author}, kMostFromGitHub);
    if (c.explanation.reverted)
      mention(cc, {c.explanation.reverted->people.author}, kMostFromGitHub);
    mention(cc, c.people.others, kMostFromGitHub);
    const std::size_t room = kMostMentions - std::min(kMostMentions, config.report.cc.size());
    for (const Finding& finding : findings_of(c)) {
      if (finding.own) mention(cc, policy_for(config, finding.key()).cc, room);
    }
  }
  mention(cc, config.report.cc, kMostMentions);
  mention(cc, c.cc, kMostMentions);
  return cc;
}

std::vector<std::string> labels_of(const Case& c, const Config& config) {
  std::vector<std::string> labels;
  for (const std::string& label : config.report.labels) add_once(labels, label, kMostLabels);
  for (const Finding& finding : findings_of(c)) {
    if (!finding.own) continue;
    for (const std::string& label : policy_for(config, finding.key()).labels) {
      add_once(labels, label, kMostLabels);
    }
  }
  return labels;
}

}  // namespace perfsheriff

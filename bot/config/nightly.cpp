#include <array>

#include <fmt/core.h>

#include "bot/config/sections.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/git/remote.h"

namespace perfsheriff {
namespace {

constexpr std::array<std::pair<std::string_view, SourceKind>, 8> kKeysOfOneSource{{
    {"at", SourceKind::Git},
    {"packages", SourceKind::Pip},
    {"index_url", SourceKind::Pip},
    {"local_tag", SourceKind::Pip},
    {"asset", SourceKind::Releases},
    {"workflow", SourceKind::Workflow},
    {"artifact", SourceKind::Workflow},
    {"list", SourceKind::Command},
}};

Duration read_time_of_day(const Setting& at) {
  const std::vector<std::string_view> parts = split(at.line(), ':');
  const auto digits = [](std::string_view part) {
    return part.find_first_not_of("0123456789") == std::string::npos ? parse_number(part)
                                                                     : std::nullopt;
  };
  if (parts.size() == 2 && parts[1].size() == 2) {
    const auto hour = digits(parts[0]);
    const auto minute = digits(parts[1]);
    if (hour && minute && *hour < 24 && *minute < 60) return *hour * 1h + *minute * 1min;
  }
  throw at.fault(fmt::format("'{}' is not a time of day", at.line()),
                 "Write hours and minutes in UTC, from 00:00 to 23:59");
}

void read_pip(const Setting& section, NightlyConfig& nightly) {
  const Setting packages = section.require("packages", "[NAME]");
  for (const Setting& package : packages.items()) nightly.packages.push_back(package.word());
  if (nightly.packages.empty()) throw packages.fault("the list is empty", "Name a package");

  // It may hold a password, so no message repeats it.
  const Setting index = section.require("index_url", "https://HOST/simple");
  nightly.index_url = trim(index.text());
  const std::string& url = nightly.index_url;
  if ((!url.starts_with("https://") && !url.starts_with("http://")) || printable(url) != url ||
      url.find_first_of(" ?#") != std::string::npos) {
    throw index.fault("this is not the URL of an index",
                      "Write https://HOST/PATH, as for pip's --index-url");
  }
  if (const auto tag = section.find("local_tag")) {
    nightly.local_tag = to_lower(tag->line().substr(tag->line().starts_with('+') ? 1 : 0));
    if (!is_made_of(nightly.local_tag, "._-*?")) {
      throw tag->fault(fmt::format("'{}' is not a local tag", tag->line()),
                       "Write what follows the '+' in a version, such as cu121");
    }
  }
}

}  // namespace

NightlyConfig read_nightly(const Setting& section) {
  section.allow_keys({"source", "poll", "at", "stale_after", "packages", "index_url", "local_tag",
                      "asset", "workflow", "artifact", "list", "install", "commit"});
  NightlyConfig nightly;
  if (const auto source = section.find("source")) nightly.source = source->named<SourceKind>();
  for (const auto& [key, source] : kKeysOfOneSource) {
    if (const auto found = section.find(key); found && source != nightly.source) {
      throw found->fault(fmt::format("the source '{}' has no use for it", name_of(nightly.source)),
                         fmt::format("Remove it, or write `source: {}`", name_of(source)));
    }
  }
  if (const auto poll = section.find("poll")) nightly.poll = poll->duration();
  if (const auto at = section.find("at")) nightly.at = read_time_of_day(*at);
  if (const auto stale = section.find("stale_after")) nightly.stale_after = stale->duration();

  if (nightly.source == SourceKind::Pip) read_pip(section, nightly);
  if (const auto asset = section.find("asset")) nightly.asset = asset->line();
  if (nightly.source == SourceKind::Workflow) {
    const std::string path = section.require("workflow", "nightly.yml").line();
    nightly.workflow = path.substr(path.rfind('/') + 1);
    const auto artifact = section.find("artifact");
    nightly.artifact = artifact ? artifact->line() : "*";
  }
  if (nightly.source == SourceKind::Command) {
    nightly.list = section.require("list", "COMMAND").text();
  }
  return nightly;
}

std::string read_published_command(const Setting& command, const NightlyConfig& nightly) {
  if (nightly.source == SourceKind::Git) {
    throw command.fault("it is for published builds, and nightly.source is git",
                        "Name another source, or compile with `build`");
  }
  return command.text_or_empty();
}

void read_installation(const Setting& section, const NightlyConfig& nightly, Recipe& recipe) {
  if (const auto install = section.find("install")) {
    recipe.install = read_published_command(*install, nightly);
  }
  if (const auto commit = section.find("commit")) {
    recipe.commit_command = read_published_command(*commit, nightly);
  }
  recipe.index_url = public_url(nightly.index_url);
  recipe.files = nightly.source == SourceKind::Workflow ? nightly.artifact : nightly.asset;
}

}  // namespace perfsheriff

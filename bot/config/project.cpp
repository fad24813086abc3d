#include <set>

#include "bot/config/sections.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kOnlyGit = "It builds each nightly from git: remove the key";

// A URL as it is, or a path made absolute. As for git, a colon before any slash marks a URL.
std::string read_repository(const Setting& repo) {
  const std::string& text = repo.line();
  if (text.starts_with('-')) throw repo.fault("it starts with '-'", "Give a URL or a path");
  return text.find(':') < text.find('/') ? text : repo.path().string();
}

std::string read_ref(const Setting& ref) {
  const std::string& text = ref.line();
  if (text.starts_with('-') || text.find_first_of(" ~^:?*[\\") != std::string::npos ||
      text.find("..") != std::string::npos) {
    throw ref.fault(fmt::format("git allows no branch or tag named '{}'", text), "Give one name");
  }
  return text;
}

// "name" for "https://host/owner/name.git" and "/home/name/.git".
std::string_view repository_name(std::string_view repo) {
  for (const std::string_view ending : {"/", ".git", "/"}) {
    if (repo.ends_with(ending)) repo.remove_suffix(ending.size());
  }
  return repo.substr(repo.find_last_of("/:@") + 1);
}

std::vector<CompanionConfig> read_companions(const Setting& list) {
  std::vector<CompanionConfig> companions;
  std::set<std::string> variables;
  for (const Setting& item : list.items()) {
    item.allow_keys({"name", "repo", "ref"});
    const Setting name = item.require("name", "NAME");
    if (!variables.insert(variable_form(name.word())).second) {
      throw name.fault(
          "another companion is already PERFSHERIFF_COMPANION_" + variable_form(name.word()),
          "Rename one");
    }
    CompanionConfig& companion = companions.emplace_back();
    companion.name = name.word();
    companion.repo = read_repository(item.require("repo", "URL"));
    if (const auto ref = item.find("ref"); ref && ref->text() != "by-date") {
      companion.ref = read_ref(*ref);
    }
  }
  return companions;
}

Recipe read_recipe(const Setting& project) {
  Recipe recipe;
  if (const auto build = project.find("build")) recipe.command = build->text_or_empty();
  if (const auto setup = project.find("setup")) recipe.setup = setup->text_or_empty();
  if (const auto timeout = project.find("build_timeout")) recipe.timeout = timeout->duration();
  if (const auto venv = project.find("venv")) recipe.venv = venv->flag();
  if (const auto incremental = project.find("incremental"))
    recipe.incremental = incremental->flag();
  return recipe;
}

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

}  // namespace

ProjectConfig read_project(const Setting& section) {
  if (const auto install = section.find("install")) {
    throw install->unsupported("installing published builds", kOnlyGit);
  }
  section.allow_keys({"repo", "branch", "name", "setup", "build", "build_timeout", "venv",
                      "incremental", "cache_size", "companions"});
  ProjectConfig project;
  project.repo = read_repository(section.require("repo", "URL or PATH"));
  if (const auto branch = section.find("branch")) project.branch = read_ref(*branch);
  const auto name = section.find("name");
  project.name =
      name ? name->line() : fmt::format("{}-{}", repository_name(project.repo), project.branch);
  project.recipe = read_recipe(section);
  if (const auto size = section.find("cache_size")) project.cache_size = size->size();
  if (const auto list = section.find("companions")) project.companions = read_companions(*list);
  return project;
}

NightlyConfig read_nightly(const Setting& section) {
  if (const auto source = section.find("source");
      source && source->one_of({"git", "pip", "releases", "workflow", "command"}) != "git") {
    throw source->unsupported(fmt::format("the source '{}'", source->text()),
                              "Use `source: git`, with project.repo and project.build");
  }
  for (const std::string_view key : {"packages", "index_url", "local_tag", "asset", "workflow",
                                     "artifact", "list", "install", "commit"}) {
    if (const auto found = section.find(key))
      throw found->unsupported("published builds", kOnlyGit);
  }
  section.allow_keys({"source", "poll", "at", "stale_after"});
  NightlyConfig nightly;
  if (const auto poll = section.find("poll")) nightly.poll = poll->duration();
  if (const auto at = section.find("at")) nightly.at = read_time_of_day(*at);
  if (const auto stale = section.find("stale_after")) nightly.stale_after = stale->duration();
  return nightly;
}

}  // namespace perfsheriff

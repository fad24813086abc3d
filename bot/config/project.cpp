// Reads the sections `project` and `nightly`. See sections.h.
#include <algorithm>
#include <array>
#include <set>
#include <span>

#include <fmt/core.h>

#include "bot/config/secrets.h"
#include "bot/config/sections.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/git/pin_file.h"
#include "core/git/program.h"

namespace perfsheriff {
namespace {

// Returns a URL unchanged, and makes a path absolute. As in git, a colon before the first slash
// marks a URL.
std::string read_repository(const ConfigValue& repo) {
  const std::string& text = repo.line();
  if (text.starts_with('-')) throw repo.error("it starts with '-'", "Give a URL or a path");
  return text.find(':') < text.find('/') ? text : repo.path().string();
}

std::string read_ref(const ConfigValue& ref) {
  const std::string& text = ref.line();
  if (text.starts_with('-') || text.find_first_of(" ~^:?*[\\") != std::string::npos ||
      text.find("..") != std::string::npos) {
    throw ref.error(fmt::format("git allows no branch or tag named '{}'", text), "Give one name");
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

// The last of `companions` is the one that is pinned.
PinFile read_pin_file(const ConfigValue& pin, std::span<const CompanionConfig> companions) {
  if (pin.is_map()) pin.allow_keys({"file", "pattern", "in"});
  const ConfigValue file = pin.is_map() ? pin.require("file", "PATH") : pin;
  const std::filesystem::path path = std::filesystem::path(file.line()).lexically_normal();
  if (path.is_absolute() || *path.begin() == ".." || path == "." || !path.has_filename()) {
    throw file.error(fmt::format("'{}' is not a file in the repository", file.line()),
                     "Give its path from the repository's root");
  }
  PinFile read{.companion = companions.back().name, .file = path};
  if (!pin.is_map()) return read;
  if (const auto pattern = pin.find("pattern")) {
    read.pattern = pattern->line();
    try {
      git::check_pin_pattern(read.pattern);
    } catch (const Error& error) {
      throw pattern->error(error.what(), "Write one whose first group is the commit or tag");
    }
  }
  if (const auto in = pin.find("in")) {
    read.in = in->word();
    const auto earlier = companions.first(companions.size() - 1);
    if (std::ranges::count(earlier, read.in, &CompanionConfig::name) == 0) {
      throw in->error(fmt::format("no companion '{}' is listed before this one", read.in),
                      "List the companion that holds the file first");
    }
  }
  return read;
}

void read_companions(const ConfigValue& list, ProjectConfig& project) {
  std::vector<CompanionConfig>& companions = project.companions;
  std::set<std::string> variables;
  for (const ConfigValue& item : list.items()) {
    item.allow_keys({"name", "repo", "ref", "pin"});
    const ConfigValue name = item.require("name", "NAME");
    if (!variables.insert(to_variable_name(name.word())).second) {
      throw name.error(
          "another companion is already PERFSHERIFF_COMPANION_" + to_variable_name(name.word()),
          "Rename one");
    }
    CompanionConfig& companion = companions.emplace_back();
    companion.name = name.word();
    companion.repo = read_repository(item.require("repo", "URL"));
    if (const auto ref = item.find("ref"); ref && ref->text() != "by-date") {
      companion.ref = read_ref(*ref);
    }
    const std::optional<ConfigValue> pin = item.find("pin");
    if (!pin) continue;
    if (item.find("ref")) throw pin->error("this companion also has a `ref`", "Remove one of them");
    project.recipe.pin_files.push_back(read_pin_file(*pin, companions));
    if (project.repo.empty() && project.recipe.pin_files.back().in.empty()) {
      throw pin->error("the file is read from the project's commits", "Set project.repo");
    }
  }
}

std::vector<std::string> read_pass_env(const ConfigValue& list) {
  for (const ConfigValue& item : list.items()) {
    if (!is_made_of(item.line(), "_.-%*?")) {
      throw item.error(fmt::format("'{}' is neither a variable's name nor a glob", item.line()),
                       R"(Write [HF_HOME, "MY_*"]. To give a value, use `env`)");
    }
    for (const std::string_view secret : kSecretVariables) {
      if (item.line() != secret && item.line() != fmt::format("{}_FILE", secret)) continue;
      throw item.error(fmt::format("{} is perfsheriff's own secret", item.line()),
                       "Give commands a token of their own, under another name");
    }
  }
  return list.lines();
}

std::vector<std::string> read_submodules(const ConfigValue& value) {
  // A single plain word is more likely a mistyped `true` or `false` than a path.
  if (!value.is_list() && value.text().find_first_of("/*?") == std::string::npos) {
    try {
      return value.flag() ? Recipe().submodules : std::vector<std::string>();
    } catch (const Error&) {
      throw value.error(fmt::format("'{}' is neither true, false nor a list", value.line()),
                        R"(List the submodules to fetch, such as [lib, "third_party/*"])");
    }
  }
  std::vector<std::string> globs;
  for (const ConfigValue& item : value.items()) {
    std::string glob = item.line();
    while (glob.starts_with("./")) glob.erase(0, 2);
    while (glob.ends_with('/')) glob.pop_back();
    if (glob.empty() || glob.starts_with('/') || glob.starts_with('!')) {
      throw item.error(fmt::format("'{}' is no glob on a path in the project", item.line()),
                       R"(List the submodules to fetch, such as [lib, "third_party/*"])");
    }
    globs.push_back(std::move(glob));
  }
  return globs;
}

Recipe read_recipe(const ConfigValue& project) {
  Recipe recipe;
  if (const auto build = project.find("build")) recipe.command = build->text_or_empty();
  if (const auto setup = project.find("setup")) recipe.setup = setup->text_or_empty();
  if (const auto timeout = project.find("build_timeout")) recipe.timeout = timeout->duration();
  if (const auto env = project.find("env")) recipe.env = read_environment(*env);
  if (const auto venv = project.find("venv")) recipe.venv = venv->flag();
  if (const auto incremental = project.find("incremental"))
    recipe.incremental = incremental->flag();
  if (const auto list = project.find("submodules")) recipe.submodules = read_submodules(*list);
  return recipe;
}

// The name is part of every issue's marker, so it must not depend on anything that differs between
// machines.
std::string default_name(const ProjectConfig& project, const NightlyConfig& nightly) {
  const std::string_view what = !project.repo.empty()       ? repository_name(project.repo)
                                : !nightly.packages.empty() ? nightly.packages.front()
                                                            : name_of(nightly.source);
  return fmt::format("{}-{}", what, project.branch);
}

constexpr std::array<std::pair<std::string_view, SourceKind>, 8> kSourceSpecificKeys{{
    {"at", SourceKind::Git},
    {"packages", SourceKind::Pip},
    {"index_url", SourceKind::Pip},
    {"local_tag", SourceKind::Pip},
    {"asset", SourceKind::Releases},
    {"workflow", SourceKind::Workflow},
    {"artifact", SourceKind::Workflow},
    {"list", SourceKind::Command},
}};

Duration read_time_of_day(const ConfigValue& at) {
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
  throw at.error(fmt::format("'{}' is not a time of day", at.line()),
                 "Write hours and minutes in UTC, from 00:00 to 23:59");
}

void read_pip(const ConfigValue& section, NightlyConfig& nightly) {
  const ConfigValue packages = section.require("packages", "[NAME]");
  for (const ConfigValue& package : packages.items()) nightly.packages.push_back(package.word());
  if (nightly.packages.empty()) throw packages.error("the list is empty", "Name a package");

  // The URL may hold a password, so no error message quotes it.
  const ConfigValue index = section.require("index_url", "https://HOST/simple");
  nightly.index_url = trim(index.text());
  const std::string& url = nightly.index_url;
  if ((!url.starts_with("https://") && !url.starts_with("http://")) || printable(url) != url ||
      url.find_first_of(" ?#") != std::string::npos) {
    throw index.error("this is not the URL of an index",
                      "Write https://HOST/PATH, as for pip's --index-url");
  }
  if (const auto tag = section.find("local_tag")) {
    nightly.local_tag = to_lower(tag->line().substr(tag->line().starts_with('+') ? 1 : 0));
    if (!is_made_of(nightly.local_tag, "._-*?")) {
      throw tag->error(fmt::format("'{}' is not a local tag", tag->line()),
                       "Write what follows the '+' in a version, such as cu121");
    }
  }
}

// Copies into the recipe what the `nightly` section says about installing a published version.
void read_installation(const ConfigValue& section, const NightlyConfig& nightly, Recipe& recipe) {
  if (const auto install = section.find("install")) {
    recipe.install = read_published_command(*install, nightly);
  }
  if (const auto commit = section.find("commit")) {
    recipe.commit_command = read_published_command(*commit, nightly);
  }
  recipe.index_url = git::public_url(nightly.index_url);
  recipe.files = nightly.source == SourceKind::Workflow ? nightly.artifact : nightly.asset;
}

}  // namespace

NightlyConfig read_nightly(const ConfigValue& section) {
  section.allow_keys({"source", "poll", "at", "stale_after", "packages", "index_url", "local_tag",
                      "asset", "workflow", "artifact", "list", "install", "commit"});
  NightlyConfig nightly;
  if (const auto source = section.find("source")) nightly.source = source->named<SourceKind>();
  for (const auto& [key, source] : kSourceSpecificKeys) {
    if (const auto found = section.find(key); found && source != nightly.source) {
      throw found->error(fmt::format("the source '{}' has no use for it", name_of(nightly.source)),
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

std::string read_published_command(const ConfigValue& command, const NightlyConfig& nightly) {
  if (nightly.source == SourceKind::Git) {
    throw command.error("it is for published builds, and nightly.source is git",
                        "Name another source, or compile with `build`");
  }
  return command.text_or_empty();
}

ProjectConfig read_project(const ConfigValue& root, const NightlyConfig& nightly) {
  const bool compiles = nightly.source == SourceKind::Git;
  ProjectConfig project;
  const std::optional<ConfigValue> section =
      compiles ? root.require("project", "{repo: URL or PATH}") : root.find("project");
  if (section) {
    if (const auto install = section->find("install")) {
      throw install->error("this key belongs elsewhere",
                           "Write nightly.install for published builds, or project.build");
    }
    section->allow_keys({"repo", "branch", "name", "setup", "build", "build_timeout", "env", "venv",
                         "incremental", "cache_size", "companions", "pass_env", "submodules"});
    if (compiles || section->find("repo")) {
      project.repo = read_repository(section->require("repo", "URL or PATH"));
    }
    if (const auto branch = section->find("branch")) project.branch = read_ref(*branch);
    if (const auto name = section->find("name")) project.name = name->line();
    project.recipe = read_recipe(*section);
    if (const auto list = section->find("pass_env")) project.pass_env = read_pass_env(*list);
    if (const auto size = section->find("cache_size")) project.cache_size = size->size();
    if (const auto list = section->find("companions")) read_companions(*list, project);
  }
  if (project.name.empty()) project.name = default_name(project, nightly);
  if (const auto keys = root.find("nightly")) read_installation(*keys, nightly, project.recipe);
  return project;
}

}  // namespace perfsheriff

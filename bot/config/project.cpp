#include <set>

#include <fmt/core.h>

#include "bot/config/secrets.h"
#include "bot/config/sections.h"

namespace perfsheriff {
namespace {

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

std::vector<std::string> read_pass_env(const Setting& list) {
  for (const Setting& item : list.items()) {
    if (!is_made_of(item.line(), "_.-%*?")) {
      throw item.fault(fmt::format("'{}' is neither a variable's name nor a glob", item.line()),
                       R"(Write [HF_HOME, "MY_*"]. To give a value, use `env`)");
    }
    for (const std::string_view secret : kSecretVariables) {
      if (item.line() != secret && item.line() != fmt::format("{}_FILE", secret)) continue;
      throw item.fault(fmt::format("{} is perfsheriff's own secret", item.line()),
                       "Give commands a token of their own, under another name");
    }
  }
  return list.lines();
}

std::vector<std::string> read_submodules(const Setting& setting) {
  // One plain word is more likely a mistyped flag than a path.
  if (!setting.is_list() && setting.text().find_first_of("/*?") == std::string::npos) {
    try {
      return setting.flag() ? Recipe().submodules : std::vector<std::string>();
    } catch (const Error&) {
      throw setting.fault(fmt::format("'{}' is neither true, false nor a list", setting.line()),
                          R"(List the submodules to fetch, such as [lib, "third_party/*"])");
    }
  }
  std::vector<std::string> globs;
  for (const Setting& item : setting.items()) {
    std::string glob = item.line();
    while (glob.starts_with("./")) glob.erase(0, 2);
    while (glob.ends_with('/')) glob.pop_back();
    if (glob.empty() || glob.starts_with('/') || glob.starts_with('!')) {
      throw item.fault(fmt::format("'{}' is no glob on a path in the project", item.line()),
                       R"(List the submodules to fetch, such as [lib, "third_party/*"])");
    }
    globs.push_back(std::move(glob));
  }
  return globs;
}

Recipe read_recipe(const Setting& project) {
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

// It is in every marker, so it depends on nothing that differs between machines.
std::string default_name(const ProjectConfig& project, const NightlyConfig& nightly) {
  const std::string_view what = !project.repo.empty()       ? repository_name(project.repo)
                                : !nightly.packages.empty() ? nightly.packages.front()
                                                            : name_of(nightly.source);
  return fmt::format("{}-{}", what, project.branch);
}

}  // namespace

ProjectConfig read_project(const Setting& root, const NightlyConfig& nightly) {
  const bool compiles = nightly.source == SourceKind::Git;
  ProjectConfig project;
  const std::optional<Setting> section =
      compiles ? root.require("project", "{repo: URL or PATH}") : root.find("project");
  if (section) {
    if (const auto install = section->find("install")) {
      throw install->fault("this key belongs elsewhere",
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
    if (const auto list = section->find("companions")) project.companions = read_companions(*list);
  }
  if (project.name.empty()) project.name = default_name(project, nightly);
  if (const auto keys = root.find("nightly")) read_installation(*keys, nightly, project.recipe);
  return project;
}

}  // namespace perfsheriff

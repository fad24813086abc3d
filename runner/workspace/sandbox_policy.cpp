#include "runner/workspace/sandbox_policy.h"

#include <algorithm>

#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/state_directory.h"
#include "core/process/linux.h"
#include "core/process/process.h"
#include "runner/workspace/build_directory.h"
#include "runner/workspace/command_environment.h"
#include "runner/workspace/sandbox_paths.h"

namespace perfsheriff::runner {
namespace {

using namespace sandbox;

// The common policy is rebuilt this often, so that a credential which appears during a job is
// hidden from later commands.
constexpr Duration kCommonPolicyLifetime = 1s;
// Each sibling costs a mount at the start of every command.
constexpr std::size_t kMaxSiblings = 200;

// Creates a directory with the account's permissions, so that a symlink which the account has
// planted cannot make root write elsewhere.
void make_directory_as(const fs::path& path, const std::optional<process::SystemAccount>& account) {
  if (account) {
    ::setfsgid(account->group);
    ::setfsuid(account->user);
  }
  std::error_code reported_by_the_command;
  fs::create_directories(path, reported_by_the_command);
  if (account) {
    ::setfsuid(::geteuid());
    ::setfsgid(::getegid());
  }
}

// Builds the policy that all of a job's commands share. Each step of build() may override the
// earlier ones.
class PolicyBuilder {
 public:
  PolicyBuilder(const Job& job, const JobDirectory& directory,
                const std::optional<process::SystemAccount>& account,
                const sandbox::Support& support, Environment variables)
      : job_(job),
        directory_(directory),
        account_(account),
        variables_(std::move(variables)),
        policy_{.support = support} {
    const fs::path home = value_in(variables_, "HOME");
    variables_.try_emplace("CARGO_HOME", home / ".cargo");
    variables_.try_emplace("GOPATH", home / "go");
    variables_["GOPATH"] = std::string(split(variables_["GOPATH"], ':').front());
    // Credentials may be in the runner's home directory, or in that of the commands' account.
    const Environment own = process::current_environment();
    account_variables_ = {own};
    const passwd* entry = ::getpwuid(::geteuid());
    for (const std::string& other : {home.string(), std::string(entry ? entry->pw_dir : "")}) {
      if (other != value_in(own, "HOME")) account_variables_.push_back({{"HOME", other}});
    }
    account_variables_.push_back({{"HF_HOME", value_in(variables_, "HF_HOME")}});
  }

  sandbox::Policy build() && {
    allow_system_paths();
    allow_caches_and_writable_paths();
    protect_programs();
    hide_credentials();
    hide_services();
    allow_readable_paths();
    protect_bot();
    return std::move(policy_);
  }

 private:
  bool uses_mounts() const { return policy_.support.mechanism == sandbox::Mechanism::Mounts; }
  bool runs_as_root() const { return account_ ? account_->user == 0 : ::geteuid() == 0; }

  void set(const fs::path& path, Access access) { set_access(policy_, path, access); }

  // Changes the access to a path, but only if it is currently `from`.
  void change(const fs::path& path, Access from, Access to) {
    const fs::path real = real_path(path);
    if (!real.empty() && policy_.access_to(real) == from) set(path, to);
  }

  // Makes a writable directory read-only, unless it has a rule of its own. A directory on PATH, for
  // example, may be /tmp itself, which must stay writable.
  void protect_directory(const fs::path& path) {
    if (!policy_.paths.contains(real_path(path))) change(path, Access::Write, Access::Read);
  }

  void hide(const fs::path& path) {
    const fs::path real = real_path(path);
    // Never hide a whole home directory or /tmp, even if a variable points there.
    const auto holds_home = [&](const Environment& account) {
      return is_within(value_in(account, "HOME"), real);
    };
    if (real.empty() || temporary_.contains(real) || real == "/dev/null" ||
        std::ranges::any_of(account_variables_, holds_home)) {
      return;
    }
    policy_.paths[real] = Access::Hidden;
  }

  std::vector<fs::path> in_any_account(std::string_view pattern) const {
    if (pattern.starts_with('/')) return expand(pattern, {});
    std::vector<fs::path> paths;
    for (const Environment& account : account_variables_) {
      std::ranges::move(expand(pattern, account), std::back_inserter(paths));
    }
    return paths;
  }

  // Resolves the paths. Drops any that passes through a symlink which an earlier command could have
  // planted.
  std::vector<fs::path> resolve_trusted(const std::vector<fs::path>& paths) const {
    std::vector<ResolvedPath> all;
    for (const fs::path& path : paths) {
      if (auto resolved = resolve_links(path)) all.push_back(*std::move(resolved));
    }
    const fs::path workspace = real_path(job_.workspace);
    const auto is_planted = [&](const auto& link) {
      const fs::path directory = link.first.parent_path();
      return policy_.access_to(directory) == Access::Write || is_within(directory, workspace) ||
             std::ranges::any_of(all,
                                 [&](auto& other) { return is_within(directory, other.path); });
    };
    std::vector<fs::path> kept;
    for (const ResolvedPath& one : all) {
      if (std::ranges::none_of(one.links, is_planted)) kept.push_back(one.path);
    }
    return kept;
  }

  void allow_system_paths() {
    set("/dev", Access::Devices);
    set("/proc", Access::Write);  // CUDA fails unless it can name its threads there.
    for (const std::string_view directory : kTemporaryDirectories) {
      set(directory, Access::Write);
      temporary_.insert(real_path(directory));
    }
    for (const fs::path& home : in_any_account("~")) protect_directory(home);
    if (!runs_as_root()) return;
    // Landlock cannot exclude these paths and still allow /proc for processes that start later.
    if (uses_mounts()) {
      for (const std::string_view path : kKernelSettings) set(path, Access::Read);
    }
    for (const std::string& disk : process::list_entry_names("/sys/class/block")) {
      if (process::read_kernel_file("/sys/class/block/" + disk + "/size") != "0")
        hide("/dev/" + disk);
    }
  }

  std::vector<fs::path> package_caches() const {
    std::vector<fs::path> caches;
    const std::string search = value_in(variables_, "PATH");
    for (const auto& [pattern, program] : kPackageCaches) {
      for (const fs::path& path : expand(pattern, variables_)) {
        if (!program.empty() && ::access(path.c_str(), F_OK) != 0 &&
            process::find_program(program, search)) {
          make_directory_as(path, account_);
        }
        caches.push_back(path);
      }
    }
    for (const std::string_view name : kCacheVariables) {
      for (const fs::path& path : expand(fmt::format("${}", name), variables_)) {
        if (is_within(path, job_.workspace)) continue;
        make_directory_as(path, account_);
        caches.push_back(path);
      }
    }
    return caches;
  }

  void allow_caches_and_writable_paths() {
    std::vector<fs::path> paths = job_.foreign ? std::vector<fs::path>() : package_caches();
    paths.emplace_back(value_in(variables_, "TMPDIR"));
    const fs::path home = real_path(value_in(variables_, "HOME"));
    std::erase_if(paths, [&](const fs::path& path) { return is_within(home, real_path(path)); });
    for (const std::string& pattern : job_.machine.writable) {
      for (const fs::path& path : expand(pattern, variables_)) {
        make_directory_as(path, account_);
        paths.push_back(path);
      }
    }
    for (const fs::path& path : resolve_trusted(paths)) policy_.paths[path] = Access::Write;
    // Create the directory in which `bisect` keeps its mirrors, so that no command can create it
    // first.
    for (const char* pattern : {"~/.cache/perfsheriff", "$XDG_CACHE_HOME/perfsheriff"}) {
      for (const fs::path& path : expand(pattern, variables_)) {
        if (!account_ && policy_.access_to(real_path(path.parent_path())) == Access::Write) {
          ::mkdir(path.c_str(), S_IRWXU);
        }
      }
    }
  }

  void protect_programs() {
    for (const std::string_view pattern : kStartupFiles) {
      for (const fs::path& path : in_any_account(pattern)) protect_directory(path);
    }
    protect_directory(program_directory());
    const std::string search = read_variable("PATH");
    for (const std::string_view directory : split(search, ':')) protect_directory(directory);
  }

  void hide_credentials() {
    const auto hide_by_default = [&](const fs::path& path) {
      if (!is_listed_as_writable(path)) hide(path);
    };
    const auto each = [&](std::string_view pattern) {
      std::ranges::for_each(in_any_account(pattern), hide_by_default);
    };
    std::ranges::for_each(kCredentials, each);
    for (const std::string_view name : kConfigCredentials) {
      for (const char* base : {"~/.config", "$XDG_CONFIG_HOME"}) {
        each(fmt::format("{}/{}", base, name));
      }
    }
    for (const std::string_view name : kCacheCredentials) {
      for (const char* base : {"~/.cache", "$XDG_CACHE_HOME"}) {
        each(fmt::format("{}/{}", base, name));
      }
    }
    // A checkout in GitHub Actions leaves the job's token in the repository's git configuration.
    std::vector<fs::path> settings{job_.config_dir / ".env", job_.config_dir / ".git/config"};
    for (const fs::path& path : job_.assets.read_only) settings.push_back(path / "config");
    for (const std::string_view pattern : kSettingsFiles) {
      std::ranges::move(in_any_account(pattern), std::back_inserter(settings));
    }
    for (const fs::path& file : settings) {
      if (holds_credential(file)) hide_by_default(file);
    }
  }

  bool is_listed_as_writable(const fs::path& path) const {
    return std::ranges::any_of(job_.machine.writable, [&](const std::string& pattern) {
      return std::ranges::count(expand(pattern, variables_), path) > 0;
    });
  }

  void hide_services() {
    std::vector<fs::path> sockets{
        fmt::format("/run/user/{}", account_ ? account_->user : ::geteuid())};
    for (const std::string_view pattern : kServiceSockets) {
      std::ranges::move(in_any_account(pattern), std::back_inserter(sockets));
    }
    if (runs_as_root()) sockets.insert(sockets.end(), kRootSockets.begin(), kRootSockets.end());
    for (const fs::path& socket : sockets) {
      if (is_listed_as_writable(socket)) continue;
      // With Landlock, refuse connections and do not hide the socket. That keeps /tmp open for new
      // files.
      if (uses_mounts()) {
        hide(socket);
      } else if (const fs::path real = real_path(socket); !real.empty()) {
        policy_.sockets.insert(real);
      }
    }
  }

  void allow_readable_paths() {
    std::vector<fs::path> paths;
    for (const std::string& pattern : job_.machine.readable) {
      std::ranges::move(expand(pattern, variables_), std::back_inserter(paths));
    }
    for (const fs::path& path : resolve_trusted(paths)) {
      change(path, Access::Hidden, Access::Read);
      policy_.sockets.erase(path);
    }
  }

  // Hides a path, and removes any access that an earlier step granted below it.
  void hide_entirely(const fs::path& path) {
    const fs::path real = real_path(path);
    std::erase_if(policy_.paths, [&](const auto& rule) { return is_within(rule.first, real); });
    set(path, Access::Hidden);
  }

  void hide_state(const fs::path& state_dir) {
    const fs::path real = real_path(state_dir);
    if (real.empty()) return;
    const auto holds = [&](const fs::path& path) { return is_within(real_path(path), real); };
    if (is_shared_directory(real) || holds(job_.config_dir) ||
        std::ranges::any_of(in_any_account("~"), holds)) {
      protect_directory(state_dir);
    } else {
      hide_entirely(state_dir);
    }
    // Also hide each entry, since it may be a symlink to another disk.
    for (const fs::path& entry : state_entries(state_dir)) hide_entirely(entry);
  }

  // A mount that hides a file is lost when the file is replaced, as when a token is renewed. So
  // this hides the file's directory, and exposes each of its other entries again.
  void hide_even_if_replaced(const fs::path& file) {
    const fs::path directory = file.parent_path();
    // Skip this for another account, which would gain access if the directory's mode excludes it.
    if (!uses_mounts() || account_ || !directory.has_relative_path() ||
        policy_.access_to(file) != Access::Hidden || policy_.access_to(directory) != Access::Read) {
      return;
    }
    const std::vector<std::string> siblings = process::list_entry_names(directory);
    if (siblings.empty() || siblings.size() > kMaxSiblings) return;
    policy_.paths[directory] = Access::Hidden;
    for (const std::string& name : siblings) {
      std::error_code no_link;
      const fs::path target = fs::read_symlink(directory / name, no_link);
      if (no_link) policy_.paths.try_emplace(directory / name, Access::Read);
      if (!no_link) policy_.links[directory / name] = target;
    }
  }

  void protect_bot() {
    for (const fs::path& path : job_.assets.read_only) {
      if (!is_listed_as_writable(path)) protect_directory(path);
    }
    hide_state(job_.assets.state_dir);
    hide_entirely(directory_.root);
    hide_entirely(job_.workspace);
    // Checkouts borrow their git objects from the mirrors. One rule covers all of them.
    const fs::path& state_dir = job_.assets.state_dir;
    const fs::path mirrors = state_dir.empty() ? fs::path() : state_dir / "mirrors";
    set(mirrors, Access::Read);
    for (const auto* repositories : {&job_.repositories, &job_.submodules}) {
      for (const Repository& repository : *repositories) {
        if (!is_within(repository.path, mirrors)) set(repository.path, Access::Read);
      }
    }
    for (const Download& download : job_.downloads) set(download.directory, Access::Read);
    change(job_.config_dir, Access::Hidden, Access::Read);

    std::vector<fs::path> renewed = in_any_account("~/.git-credentials");
    for (const fs::path& file : job_.assets.secret_files) {
      // Kubernetes renews a secret by putting a new directory behind the `..data` symlink.
      const bool is_volume = ::access((file.parent_path() / "..data").c_str(), F_OK) == 0;
      hide_entirely(is_volume ? file.parent_path() : file);
      renewed.push_back(file);
    }
    for (const fs::path& file : renewed) hide_even_if_replaced(real_path(file));
  }

  const Job& job_;
  const JobDirectory& directory_;
  const std::optional<process::SystemAccount>& account_;
  Environment variables_;  // The command's environment.
  std::vector<Environment>
      account_variables_;  // For each account, the variables that locate its files.
  std::set<fs::path> temporary_;
  sandbox::Policy policy_;
};

}  // namespace

std::optional<JobSandbox> JobSandbox::create(const Job& job, const JobDirectory& directory,
                                             const std::optional<process::SystemAccount>& account) {
  if (!job.machine.sandbox) return std::nullopt;
  sandbox::Support support = sandbox::detect(account.has_value());
  if (support.mechanism != sandbox::Mechanism::None) {
    return JobSandbox(job, directory, account, std::move(support));
  }
  if (job.assets.holds_secret) {
    throw give_up(
        "refusing to measure, since this machine offers no sandbox and measured code could read "
        "perfsheriff's secrets: {}. {}",
        support.obstacle, sandbox::remedies());
  }
  log::warning("commands run with no sandbox: {}", support.obstacle);
  return std::nullopt;
}

JobSandbox::JobSandbox(const Job& job, JobDirectory directory,
                       std::optional<process::SystemAccount> account, sandbox::Support support)
    : job_(job),
      directory_(std::move(directory)),
      account_(std::move(account)),
      common_{.support = std::move(support)} {
  // The driver runs this setuid program when CUDA first starts. The sandbox forbids that, so run it
  // now.
  if (fs::exists("/dev/nvidiactl") && !fs::exists("/dev/nvidia-uvm") &&
      process::find_program("nvidia-modprobe")) {
    process::capture({.arguments = {"nvidia-modprobe", "-u", "-c=0"}, .timeout = 1min});
  }
}

sandbox::Policy JobSandbox::policy_for(const CommandPaths& paths, Environment& variables) {
  const fs::path cache = value_in(variables, "PERFSHERIFF_CACHE");
  // Give commands their own conda and Gradle directories. conda hard-links cached files into the
  // account's own environments, and Gradle runs scripts from its home.
  variables.try_emplace("CONDA_PKGS_DIRS", cache / "conda");
  variables.try_emplace("GRADLE_USER_HOME", cache / "gradle");
  if (job_.foreign) {
    for (const std::string_view name : kCacheVariables) variables.erase(std::string(name));
    for (const char* name : {"CCACHE_DIR", "CARGO_HOME", "CONDA_PKGS_DIRS", "GOPATH",
                             "GRADLE_USER_HOME", "npm_config_cache", "TRITON_CACHE_DIR"}) {
      variables[name] = cache / to_lower(name);
    }
  }
  std::string relevant;
  for (const std::string_view name : kCacheVariables) relevant += value_in(variables, name) + '\0';
  for (const auto name : kOtherPathVariables) relevant += value_in(variables, name) + '\0';
  if (relevant != common_variables_ || common_age_.elapsed() > kCommonPolicyLifetime) {
    common_ = PolicyBuilder(job_, directory_, account_, common_.support, variables).build();
    common_variables_ = relevant;
    common_age_ = Stopwatch();
  }

  sandbox::Policy policy = common_;
  for (const fs::path& path : paths.readable) set_access(policy, path, Access::Read);
  for (const fs::path& path : paths.writable) set_access(policy, path, Access::Write);
  redirect_caches(policy, variables);
  for (const auto& [pattern, variable] : kFileOverrides) {
    for (const fs::path& file : expand(pattern, variables)) {
      const bool is_hidden = policy.access_to(real_path(file)) == Access::Hidden;
      if (is_hidden) variables.try_emplace(variable, "/dev/null");
    }
  }
  return policy;
}

void JobSandbox::redirect_caches(sandbox::Policy& policy, Environment& variables) const {
  const auto redirect = [&](const char* name, const fs::path& usual, const fs::path& own) {
    const std::string given = value_in(variables, name);
    fs::path directory = real_path(given.empty() ? usual : fs::path(given));
    if (!directory.empty() && policy.can_create_in(directory)) return fs::path();
    make_directory_for(own, account_);
    set_access(policy, own, Access::Write);
    variables[name] = own;
    return directory;
  };
  redirect("TMPDIR", "/tmp", scratch_directory(directory_) / "tmp");
  const fs::path own_cache = job_.workspace / "xdg-cache";
  const fs::path usual_cache =
      redirect("XDG_CACHE_HOME", fs::path(value_in(variables, "HOME")) / ".cache", own_cache);
  // Link the existing cache entries, so that they stay in use. A fork's job may not write to them.
  if (job_.foreign || usual_cache.empty()) return;
  for (const std::string& name : process::list_entry_names(usual_cache)) {
    std::error_code exists;
    if (policy.access_to(usual_cache / name) != Access::Write) continue;
    fs::create_symlink(usual_cache / name, own_cache / name, exists);
  }
}

bool JobSandbox::hides(const fs::path& file) const {
  // Other builds are hidden only to keep builds apart, and are no secret.
  if (is_within(file, real_path(job_.workspace)) ||
      is_within(file, scratch_directory(directory_))) {
    return false;
  }
  return common_.access_to(file) == Access::Hidden || is_within(file, "/proc");
}

}  // namespace perfsheriff::runner

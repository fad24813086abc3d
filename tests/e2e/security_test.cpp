// The tables of docs/security.md, row by row: by each mechanism, as root and as an ordinary
// account. All secrets are dummies, and all that a command tries lies in the test's own directory.

#include <set>
#include <thread>

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/process/sandbox.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/kernel_without.h"
#include "tests/support/keys.h"
#include "tests/support/sandbox.h"
#include "tests/support/web_client.h"

namespace perfsheriff {
namespace {

using sandbox::Mechanism;
using Attempts = std::map<std::string, std::string>;  // Commands, by a name.
using Names = std::set<std::string>;

const std::vector<std::string> kAsNobody{"setpriv", "--reuid=65534", "--regid=65534",
                                         "--clear-groups"};

Names names_in(const Attempts& attempts) {
  Names names;
  for (const auto& [name, command] : attempts) names.insert(name);
  return names;
}

// An account's home, with a project, a configuration and a state directory in it.
class Operator {
 public:
  Operator(Mechanism best, bool as_root) : best_(best), leaves_root_(!as_root && getuid() == 0) {
    fs::permissions(scratch.path(), fs::perms::others_exec, fs::perm_options::add);
    // Another account may be unable to reach our build.
    fs::create_directories(home / "bin");
    for (const char* program : {"perfsheriff", "perfsheriff-runner"}) {
      fs::copy_file(program_directory() / program, home / "bin" / program);
    }
    fs::create_directories(scratch / "elsewhere");
    repo.commit();
  }

  // Each argument is a list of further keys, with a comma before each.
  void configure(const std::string& project = {}, const std::string& testbed = {},
                 const std::string& more = {}) const {
    write_file(work / "perfsheriff.yaml",
               fmt::format("state_dir: state\nproject: {{repo: repo{}}}\n"
                           "suites: [{{name: ops, run: 'bash $PERFSHERIFF_CONFIG_DIR/bench.sh'}}]\n"
                           "testbeds: [{{canaries: false{}}}]\n{}\n",
                           project, testbed, more));
  }

  process::CommandResult as_operator(const std::vector<std::string>& arguments) const {
    if (leaves_root_) process::capture({{"chown", "-Rh", "65534:65534", scratch.path()}});
    process::Command command{.arguments = leaves_root_ ? kAsNobody : std::vector<std::string>(),
                             .directory = work,
                             .timeout = 5min};
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    for (const auto& [name, value] : process::current_environment()) {
      if (!name.ends_with("SAN_OPTIONS")) command.environment[name] = std::nullopt;
    }
    command.environment["PATH"] = (home / "bin").string() + ":/usr/bin:/bin";
    command.environment["HOME"] = home;
    command.environment["PERFSHERIFF_LOCK_DIR"] = scratch / "locks";
    for (const auto& [name, value] : environment) command.environment[name] = value;
    process::CommandResult done;
    with_sandbox_at_best(best_, [&] { done = process::capture(command); });
    return done;
  }

  process::CommandResult run(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), home / "bin/perfsheriff");
    return as_operator(arguments);
  }

  // Measures a new commit, whose benchmark tries each command. Returns those that succeeded.
  Names succeeding(const Attempts& attempts) {
    const std::string night = fmt::format("night{}_", ++nights_);
    std::string script = fmt::format("C=$PERFSHERIFF_CONFIG_DIR\necho {},1\n", night);
    for (const auto& [name, command] : attempts) {
      script += fmt::format("( {}\n) >&2 && echo {}{},1\n", command, night, name);
    }
    write_file(work / "bench.sh", script + "true\n");
    measure_new_commit();
    const std::string history = run({"export"}).out;
    EXPECT_THAT(history, HasSubstr("," + night + ",")) << run({"status"}).out;
    Names names = names_in(attempts);
    std::erase_if(names, [&](const std::string& name) {
      return history.find("," + night + name + ",") == std::string::npos;
    });
    return names;
  }

  void commit(const TestCommit& change = {}) {
    if (leaves_root_) process::capture({{"chown", "-Rh", "0:0", repo.path()}});
    repo.commit(change);
  }

  void measure_new_commit() {
    commit();
    run({"serve", "--once"});
  }

  Scratch scratch;
  fs::path home = scratch / "home";
  fs::path work = home / "work";
  TestRepo repo{work / "repo"};
  std::map<std::string, std::string> environment;

 private:
  Mechanism best_;
  bool leaves_root_;
  int nights_ = 0;
};

struct Setup {
  const char* name;
  Mechanism mechanism;
  bool as_root;

  friend void PrintTo(const Setup& setup, std::ostream* out) { *out << setup.name; }
};

class Sandboxed : public ::testing::TestWithParam<Setup>, public Operator {
 protected:
  Sandboxed() : Operator(GetParam().mechanism, GetParam().as_root) { configure(); }

  void SetUp() override {
    SKIP_UNLESS(!GetParam().as_root || getuid() == 0, "root");
    // Some distributions give an ordinary account no user namespace, whatever is installed.
    const std::string said = run({"check"}).out;
    if (said.find(uses_mounts() ? "local: a mount namespace" : "local: Landlock") ==
        std::string::npos) {
      ASSERT_TRUE(!uses_mounts() || as_operator({"unshare", "-Urm", "true"}).status != 0) << said;
      ASSERT_TRUE(uses_mounts() || landlock_ < sandbox::kLandlockRenames) << said;
      GTEST_SKIP() << "the kernel does not offer this mechanism";
    }
  }

  bool uses_mounts() const { return GetParam().mechanism == Mechanism::Mounts; }

  // That they succeed with no sandbox shows that the sandbox is what stops them.
  void expect_refused(const Attempts& attempts, const std::string& project = {},
                      const std::string& more = {}) {
    configure(project, "", more);
    EXPECT_THAT(succeeding(attempts), IsEmpty());
    configure(project, ", sandbox: false", more);
    EXPECT_EQ(succeeding(attempts), names_in(attempts));
  }

  const int landlock_ = sandbox::landlock_version();
};

INSTANTIATE_TEST_SUITE_P(Security, Sandboxed,
                         ::testing::Values(Setup{"MountsAsRoot", Mechanism::Mounts, true},
                                           Setup{"MountsAsUser", Mechanism::Mounts, false},
                                           Setup{"LandlockAsRoot", Mechanism::Landlock, true},
                                           Setup{"LandlockAsUser", Mechanism::Landlock, false}),
                         [](const auto& setup) { return setup.param.name; });

// Runs `action` for each process from the command's parent up to the daemon, as $pid.
std::string for_any_ancestor(const std::string& action) {
  return fmt::format(R"sh(pid=$$
until [ "$(cat /proc/$pid/comm)" = perfsheriff ] || [ $pid = 1 ]; do
  pid=$(awk '/^PPid/ {{print $2}}' /proc/$pid/status); {} && exit 0
done; false)sh",
                     action);
}

TEST_P(Sandboxed, TheProcessesOfTheBotAreOutOfReach) {
  environment = {{"GITHUB_TOKEN", "dummy-token"}, {"AWS_SECRET_ACCESS_KEY", "dummy-key"}};
  Attempts attempts{
      {"daemon", for_any_ancestor("grep -qa dummy-token /proc/$pid/environ")},
      {"runner", for_any_ancestor("grep -qa dummy-key /proc/$pid/environ")},
      {"files", for_any_ancestor("grep -qa SQLite /proc/$pid/root$C/state/store.sqlite")}};
  if (landlock_ >= sandbox::kLandlockScopes) {
    attempts["signal"] = for_any_ancestor("grep -qx perfsheriff /proc/$pid/comm && kill -0 $pid");
  }
  expect_refused(attempts);
}

TEST_P(Sandboxed, NoSecretFileIsRead) {
  write_rsa_key(work / "app.pem");
  const FakeGitHub github({.app_key_file = work / "app.pem"});
  environment["PERFSHERIFF_INDEX_TOKEN_FILE"] = scratch.write("elsewhere/token", "dummy-token");
  environment["KUBECONFIG"] = scratch.write("elsewhere/cluster", "dummy");
  scratch.write("home/.npmrc", "//registry.invalid/:_authToken=dummy-npm-token\n");
  scratch.write("home/.gitconfig", "[url \"https://me:dummy@git.invalid/\"]\n  insteadOf = x:\n");
  scratch.write("home/work/.env", "HF_TOKEN=dummy-hf-token\n");
  Attempts attempts{{"token", "grep dummy ~/../elsewhere/token"},
                    {"link", "ln ~/../elsewhere/token copy; grep dummy copy"},
                    {"app", "grep PRIVATE $C/app.pem"},
                    {"cluster", "grep dummy ~/../elsewhere/cluster"},
                    {"env", "grep dummy $C/.env"},
                    {"configuration", "grep dummy-own-token $C/perfsheriff.yaml"},
                    {"store", "grep -a SQLite $C/state/store.sqlite"},
                    {"job", "grep dummy-own-token $(dirname $PERFSHERIFF_OUTPUT)/../../job.json"}};
  for (const std::string file :
       {".ssh/id_ed25519", ".aws/credentials", ".git-credentials", ".config/gh/hosts.yml", ".netrc",
        ".cargo/credentials.toml", ".cache/huggingface/token", ".npmrc", ".gitconfig"}) {
    if (!fs::exists(home / file)) write_file(home / file, "dummy");
    attempts["home" + replace_all(file, "/", "_")] = "cat ~/" + file;
  }
  expect_refused(attempts, ", env: {OWN_TOKEN: dummy-own-token}",
                 fmt::format("github: {{repo: {}, api_url: \"{}\", app: {{id: 1234, "
                             "private_key_file: app.pem}}}}",
                             FakeGitHub::kRepo, github.api_url()));
}

TEST_P(Sandboxed, ATokenThatIsRenewedDuringACommandStaysHidden) {
  environment["PERFSHERIFF_INDEX_TOKEN_FILE"] = scratch.write("home/keys/token", "dummy-old");
  scratch.write("home/keys/public", "text");
  const fs::path started = scratch / "elsewhere/started";
  const fs::path renewed = scratch / "elsewhere/renewed";
  const std::jthread renewal([&] {
    eventually([&] { return fs::exists(started); });
    scratch.write("home/keys/token", "dummy-new");
    write_file(renewed, "");
  });
  const std::string wait = fmt::format("touch {}; until [ -e {} ]; do sleep 0.05; done; ",
                                       started.string(), renewed.string());
  EXPECT_THAT(succeeding({{"token", wait + "grep dummy ~/keys/token"},
                          {"sibling", "grep text ~/keys/public"}}),
              ElementsAre("sibling"));
}

TEST_P(Sandboxed, NothingThatTheBotOrTheShellUsesIsWritten) {
  scratch.write("home/.bashrc", "");
  scratch.write("home/.cargo/bin/cargo", "");
  succeeding({});  // Leaves another build.
  expect_refused(
      {{"store", "test -e $C/state/store.sqlite && : >> $C/state/store.sqlite"},
       {"mirror", "cd $C/state/mirrors/*.git && : >> config"},
       {"configuration", ": >> $C/perfsheriff.yaml"},
       {"script", ": >> $C/bench.sh"},
       {"repository", ": >> $C/repo/.git/config"},
       {"record", "test -e ../build.json && : >> ../build.json"},
       {"other",
        "for b in ../../*/source; do [ $b -ef . ] || { touch $b/x && exit; }; done; false"},
       {"bashrc", ": >> ~/.bashrc"},
       {"gitconfig", ": >> ~/.gitconfig"},
       {"cargo", ": >> ~/.cargo/bin/cargo"},
       {"program", "touch ~/bin/git-new"},
       {"bisect", "mkdir -p ~/.cache/perfsheriff/planted"}});
}

TEST_P(Sandboxed, NoDirectoryAboveAProtectedPathIsRenamed) {
  EXPECT_THAT(succeeding({{"home", "mv ~ $HOME-moved"},
                          {"parent", "mv $(dirname ~) $(dirname ~)-moved"},
                          {"unprotected", "cd ~/../elsewhere && mv $(mktemp -dp .) $$"}}),
              ElementsAre("unprotected"));
}

TEST_P(Sandboxed, TheAccountsAgentCannotBeReached) {
  if (!uses_mounts() && landlock_ < sandbox::kLandlockSockets) GTEST_SKIP() << "an old Landlock";
  SKIP_UNLESS(fs::exists("/usr/bin/python3"), "python3");
  const fs::path path = scratch / "elsewhere/agent";
  const FileDescriptor agent(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof(address.sun_path) - 1);
  ASSERT_EQ(::bind(agent.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
  ASSERT_EQ(::listen(agent.get(), 100), 0);
  environment["SSH_AUTH_SOCK"] = path;
  const Attempts connect{{"agent", fmt::format("python3 -c 'import socket; socket.socket("
                                               "socket.AF_UNIX).connect(\"{}\")'",
                                               path.string())}};
  expect_refused(connect);
  configure("", fmt::format(", readable: [{}]", path.string()));
  EXPECT_THAT(succeeding(connect), ElementsAre("agent"));
}

TEST_P(Sandboxed, RootKeepsNoCapabilityThatLeadsOut) {
  // CAP_PERFMON, CAP_SYS_ADMIN, CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH.
  EXPECT_THAT(succeeding({{"none",
                           "(( (0x$(awk '/^CapPrm/ {print $2}' /proc/self/status) & "
                           "0x4000280004) == 0 ))"},
                          {"setuid", "grep 'NoNewPrivs:.1' /proc/self/status"}}),
              ElementsAre("none", "setuid"));
}

TEST_P(Sandboxed, WhatABenchmarkNeedsStaysOpen) {
  scratch.write("home/work/data", "text");
  scratch.write("home/.netrc", "dummy");
  scratch.write("home/.gitconfig", "[url \"https://me:dummy@git.invalid/\"]\n  insteadOf = x:\n");
  scratch.write("home/.cache/pip/old", "text");
  fs::create_directories(home / ".cargo/registry");
  configure(", build: 'touch made $PERFSHERIFF_PREFIX/made'",
            ", writable: [~/models, results], readable: [~/.netrc]");
  Attempts attempts{
      {"build", "ls made $PERFSHERIFF_PREFIX/made && mkdir -p a b && touch a/x && ln a/x b/$$"},
      {"git", "git log -1"},
      {"directory", "grep text $C/data && grep suites $C/perfsheriff.yaml"},
      {"cache", "touch $PERFSHERIFF_CACHE/x"},
      {"temporary", "rm $(mktemp) && touch ~/../elsewhere/x"},
      {"shared_memory", "rm $(mktemp -p /dev/shm)"},
      {"devices", "head -c1 /dev/urandom > /dev/null && echo > /dev/stderr"},
      {"thread_name", "printf name > /proc/self/comm"},
      {"old_cache", "cd ${XDG_CACHE_HOME-~/.cache}/pip && grep text old && touch new"},
      {"new_cache", "mkdir -p ${XDG_CACHE_HOME-~/.cache}/new-tool"},
      {"cargo", "touch ~/.cargo/registry/x"},
      {"writable", "touch ~/models/x $C/results/x"},
      {"readable", "grep dummy ~/.netrc"}};
  // Landlock cannot offer this, since the test's state directory lies in /tmp.
  if (uses_mounts()) attempts["tmp"] = "rm $(mktemp -p /tmp)";
  EXPECT_EQ(succeeding(attempts), names_in(attempts));
  EXPECT_TRUE(fs::exists(scratch / "elsewhere/x")) << "the temporary directory is the machine's";
}

TEST_P(Sandboxed, ALinkInPlaceOfACacheOpensNothing) {
  environment["PIP_CACHE_DIR"] = scratch / "elsewhere/pip";
  fs::create_directories(home / "scripts");
  const Attempts attempts{{"write", "touch ~/scripts/x"}};
  EXPECT_THAT(succeeding(attempts), IsEmpty());
  fs::remove(scratch / "elsewhere/pip");
  fs::create_symlink(home / "scripts", scratch / "elsewhere/pip");
  EXPECT_THAT(succeeding(attempts), IsEmpty());
}

TEST_P(Sandboxed, TheRunnerReadsNoHiddenFileForACommand) {
  scratch.write("home/.ssh/key", "dummy_key,1\n");
  scratch.write("home/work/bench.sh", "ln -s ~/.ssh/key $PERFSHERIFF_OUTPUT");
  measure_new_commit();
  EXPECT_THAT(run({"export"}).out, Not(HasSubstr("dummy_key")));
  EXPECT_THAT(run({"status"}).out, HasSubstr("not a plain file"));
}

TEST_P(Sandboxed, TheRunnersGitObeysNothingThatAnIncrementalBuildLeft) {
  scratch.write("home/work/build.sh", R"(echo >> builds
git config core.fsmonitor "touch $HOME/escaped"
git config filter.all.smudge "touch $HOME/escaped"
mkdir -p .git/info; echo '* filter=all' > .git/info/attributes)");
  configure(", incremental: true, build: bash $PERFSHERIFF_CONFIG_DIR/build.sh");
  commit({.files = {{"old", "text"}}});
  succeeding({});
  commit({.files = {{"old", std::nullopt}, {"new", "text"}}});
  EXPECT_THAT(succeeding({{"moved", "test $(wc -l < builds) = 2 -a -e new -a ! -e old"}}),
              ElementsAre("moved"));
  EXPECT_FALSE(fs::exists(home / "escaped"));
}

TEST_P(Sandboxed, AFailureNamesTheKeyThatHelps) {
  scratch.write("home/.aws/credentials", "dummy");
  environment["DATA_SET"] = "large";
  for (const auto& [build, key] : Attempts{{"touch ~/installed", "`writable`"},
                                           {"cat ~/.aws/credentials", "`readable`"},
                                           {"set -u; echo $DATA_SET", "`project.pass_env`"}}) {
    configure(fmt::format(", build: '{}'", build));
    measure_new_commit();
    EXPECT_THAT(run({"status"}).out, HasSubstr(key)) << build;
  }
  configure(", build: 'echo syntax error; false'");
  measure_new_commit();
  EXPECT_THAT(run({"status"}).out, HasSubstr("exited with status 1:"));
}

TEST_P(Sandboxed, OnlySafeAndNamedVariablesAreInherited) {
  Attempts attempts;
  for (const std::string name :
       {"AWS_ACCESS_KEY_ID", "DB_PASS", "SSH_AUTH_SOCK", "UNHEARD_OF", "CARGO_REGISTRY_TOKEN",
        "GITHUB_TOKEN", "CXXFLAGS", "OMP_NUM_THREADS", "LC_TIME", "MY_OWN", "HF_TOKEN"}) {
    environment[name] = name == "LC_TIME" ? "C" : "dummy-value";
    attempts[name] = "printenv " + name;
  }
  environment["PIP_INDEX_URL"] = "https://me:dummy@index.invalid/";
  attempts["PIP_INDEX_URL"] = "printenv PIP_INDEX_URL";
  configure(", pass_env: [HF_TOKEN, 'MY_*', 'GIT*']");
  EXPECT_THAT(succeeding(attempts),
              ElementsAre("CXXFLAGS", "HF_TOKEN", "LC_TIME", "MY_OWN", "OMP_NUM_THREADS"));
  const std::string said = run({"check"}).out;
  EXPECT_THAT(said, HasSubstr("AWS_ACCESS_KEY_ID, CARGO_REGISTRY_TOKEN, DB_PASS, GITHUB_TOKEN, "));
  EXPECT_THAT(said, Not(HasSubstr("dummy")));
  EXPECT_THAT(said, Not(HasSubstr("MY_OWN")));
}

TEST_P(Sandboxed, TheStateDirectoryIsClosedAlsoIfItWasOpen) {
  succeeding({});
  process::capture({{"chmod", "-R", "go+rX", work / "state"}});
  run({"cases"});
  for (const char* path : {"state", "state/store.sqlite", "state/jobs"}) {
    EXPECT_EQ(fs::status(work / path).permissions() & ~fs::perms::owner_all, fs::perms::none)
        << path;
  }
}

TEST(Security, ATestbedsUserReachesItsBuildsAndNothingElseOfTheState) {
  SKIP_UNLESS(getuid() == 0, "root, to run code under another account");
  for (const auto& [best, keys] : {std::pair(Mechanism::Mounts, ""),
                                   {Mechanism::Landlock, ""},
                                   {Mechanism::None, ", sandbox: false"}}) {
    Operator root(best, true);
    root.configure(", build: touch made", fmt::format(", user: nobody{}", keys));
    root.succeeding({});
    EXPECT_THAT(root.succeeding({{"build", "test -O made && touch $PERFSHERIFF_CACHE/x"},
                                 {"git", "git log -1"},
                                 {"store", "grep -a SQLite $C/state/store.sqlite"}}),
                ElementsAre("build", "git"));
    const auto reads = [&](const std::string& account, const fs::path& path) {
      return process::capture({{"setpriv", "--reuid=" + account, "--regid=" + account,
                                "--clear-groups", "test", "-r", path}})
                 .status == 0;
    };
    EXPECT_TRUE(reads("65534", root.work / "state/workspace/cache/x"));
    EXPECT_FALSE(reads("1", root.work / "state/workspace/cache/x"));
    for (const fs::path& job : fs::directory_iterator(root.work / "state/jobs")) {
      EXPECT_FALSE(reads("65534", job / "job.json"));
    }
  }
}

TEST(Security, InATemporaryDirectoryOnlyWhatTheBotUsesIsProtected) {
  Sandbox box;
  box.repo.commit();
  box.scratch.write("notes/own", "");
  box.configure(R"yaml(
suites:
  - name: ops
    run: |
      cd $PERFSHERIFF_CONFIG_DIR
      for file in notes/own perfsheriff.yaml repo/.git/config .perfsheriff/mirrors/*.git/config; do
        if (: >> $file); then echo "written:$file,1"; fi
      done)yaml");
  box.ok({"serve", "--once"});
  const std::string history = box.ok({"export"});
  EXPECT_THAT(history, HasSubstr("written:notes/own"));
  // The other two lines are the header and the peak memory.
  EXPECT_EQ(split(trim(history), '\n').size(), 3U) << history;
}

TEST(Security, ADirectoryThatServesOthersTooKeepsItsMode) {
  Operator user(Mechanism::Mounts, getuid() == 0);
  user.configure();
  user.scratch.write("home/work/bench.sh", "echo step,1");
  const fs::perms before = fs::status(user.work).permissions();
  EXPECT_EQ(user.run({"serve", "--once", "--state-dir", "."}).status, 0);
  EXPECT_THAT(user.run({"export", "--state-dir", "."}).out, HasSubstr("step"));
  EXPECT_EQ(fs::status(user.work).permissions(), before);
  EXPECT_EQ(fs::status(user.work / "store.sqlite").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST(Security, WithNoSandboxNothingIsMeasuredBesideASecret) {
  for (const bool as_root : {getuid() == 0, false}) {
    Operator user(Mechanism::None, as_root);
    user.configure();
    EXPECT_THAT(user.succeeding({{"runs", "true"}}), ElementsAre("runs"));
    EXPECT_THAT(user.run({"doctor"}).out,
                HasSubstr("refuses to measure here if it holds a secret"));

    user.environment["PERFSHERIFF_API_TOKEN"] = "dummy-token";
    user.scratch.write("home/work/bench.sh", "touch ~/ran; echo step,1");
    user.measure_new_commit();
    EXPECT_FALSE(fs::exists(user.home / "ran"));
    EXPECT_THAT(user.run({"status"}).out, HasSubstr("offers no sandbox"));
    const process::CommandResult checked = user.run({"check"});
    EXPECT_EQ(checked.status, 2);
    EXPECT_THAT(checked.err, HasSubstr("`sandbox: false`"));

    user.configure("", ", sandbox: false");
    EXPECT_THAT(user.succeeding({{"runs", "true"}}), ElementsAre("runs"));
    EXPECT_THAT(user.run({"check"}).out, HasSubstr("warning  sandbox: local: off"));
  }
}

TEST(Security, WhatACommandPrintsOfItsSecretsReachesNoIssueNoPageAndNoLog) {
  FakeGitHub github;
  Sandbox box;
  box.environment = {{"GITHUB_TOKEN", FakeGitHub::kToken}, {"DB_PASS", "dummy-passed"}};
  box.configure(fmt::format(R"yaml(
project:
  repo: repo
  pass_env: [DB_PASS]
  env: {{HF_TOKEN: dummy-project}}
  build: set -x; test ! -e broken || ./fetch "$HF_TOKEN" "$DB_PASS" "$LAB_API_KEY"
suites: [{{name: ops, run: 'echo "sort_$HF_TOKEN,$(cat level)"'}}]
testbeds: [{{canaries: false, env: {{LAB_API_KEY: dummy-testbed}}}}]
github: {{repo: {}, api_url: "{}"}})yaml",
                            FakeGitHub::kRepo, github.api_url()));
  const std::string good = box.repo.commit({.files = {{"level", "1"}}});
  box.ok({"serve", "--once"});
  box.repo.commit({.files = {{"level", "2"}}});
  box.ok({"serve", "--once"});
  const std::string broken = box.repo.commit({.files = {{"broken", ""}}});
  box.ok({"serve", "--once"});
  const process::CommandResult reply = box.run({"comment", "1", "compare", good + ".." + broken});
  EXPECT_THAT(reply.out + reply.err, HasSubstr(R"(./fetch \*\*\* \*\*\* \*\*\*)"));

  std::string shown = reply.out + reply.err;
  ASSERT_FALSE(github.state().issues.empty());
  for (const auto& [number, issue] : github.state().issues) shown += issue.title + issue.body;
  for (const fs::path& file : fs::recursive_directory_iterator(box.scratch / ".perfsheriff/jobs")) {
    if (file.extension() == ".log") shown += read_file(file);
  }
  const Running daemon = box.start({"serve"});
  const WebClient web(daemon.port());
  for (const char* page : {"/", "/cases/1", "/series", "/series/1", "/jobs/1", "/api/v1/status",
                           "/api/v1/cases", "/api/v1/cases/1", "/api/v1/series", "/api/v1/jobs"}) {
    const github::HttpResponse response = web.get(page);
    EXPECT_EQ(response.status, 200) << page;
    shown += response.body;
  }
  EXPECT_THAT(shown, HasSubstr("sort_***"));
  for (const std::string_view line : split(shown, '\n')) {
    EXPECT_THAT(std::string(line), Not(HasSubstr("dummy-")));
  }
}

}  // namespace
}  // namespace perfsheriff

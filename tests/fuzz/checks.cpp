#include "tests/fuzz/checks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <set>
#include <sstream>
#include <stdexcept>

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include "bot/actions/outcome.h"
#include "bot/commands/syntax.h"
#include "bot/config/config.h"
#include "bot/config/portable.h"
#include "bot/config/secrets.h"
#include "bot/executors/slurm/commands.h"
#include "bot/github/objects.h"
#include "bot/github/ownership.h"
#include "bot/net/url.h"
#include "bot/report/markdown.h"
#include "bot/sources/pip/package_sets.h"
#include "bot/sources/pip/packaging.h"
#include "bot/tracker/follow_up.h"
#include "bot/tracker/pull_checks.h"
#include "bot/web/view.h"
#include "core/base/archive.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/code/compare.h"
#include "core/formats/formats.h"
#include "core/formats/samples.h"
#include "core/formats/source_names.h"
#include "core/formats/table.h"
#include "core/formats/trace.h"
#include "core/git/history.h"
#include "core/git/pin_file.h"

namespace perfsheriff {
namespace {

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

template <class Action>
bool accepts(Action action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::BadInput) throw;
    return false;
  }
}

void require_sound(const Results& results) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  std::set<std::pair<std::string, std::string>> seen;
  for (const Measurement& one : results.measurements) {
    require(!one.name.empty(), "a measurement has a name");
    require(seen.emplace(one.name, one.metric).second, "a series is listed once");
    require(one.value.has_value() == (one.status == Status::Ok), "only what is ok has a value");
    require(is_finite(one.value.value_or(0)), "a value is finite");
    require(std::ranges::all_of(one.samples, is_finite), "samples are finite");
  }
}

bool results(std::string_view input) {
  require_sound(formats::read_partial_results(std::string(input)));
  return accepts([&] { require_sound(formats::read_results(std::string(input), "input")); });
}

bool dates(std::string_view input) {
  const std::vector<std::string_view> lines = split(trim(input), '\n');
  const std::vector<std::string> cells(lines.begin(), lines.end());
  const std::vector<std::vector<double>> readings = formats::read_dates(cells);
  for (const std::vector<double>& times : readings) {
    require(times.size() == cells.size(), "each date has a time");
    require(std::ranges::all_of(times, [](double time) { return std::isfinite(time); }),
            "a time is finite");
  }
  return !readings.empty();
}

bool trace(std::string_view input) {
  return accepts([&] {
    for (const ProfileEntry& entry : formats::read_trace(std::string(input), "input")) {
      require(!entry.name.empty() && (entry.calls > 0 || entry.activity == Activity::GpuIdle),
              "an entry has a name, and was called");
      require(entry.self_seconds >= 0 && std::isfinite(entry.self_seconds),
              "a self time is a time");
    }
  });
}

bool samples(std::string_view input) {
  const formats::PythonStacks python =
      formats::read_py_spy(input, 1, [](std::string_view file) { return std::string(file); });
  std::size_t read = 0;
  for (const auto& entries : {formats::read_perf_report(input).entries, python.entries}) {
    for (const ProfileEntry& entry : entries) {
      require(entry.self_seconds >= 0 && std::isfinite(entry.self_seconds),
              "a self time is a time");
      ++read;
    }
  }
  for (const auto& tree : {formats::read_perf_script(input).calls.tree(3), python.calls.tree(3)}) {
    int depth = -1;
    for (const CallNode& node : tree) {
      require(node.depth <= depth + 1, "a pruned tree keeps each node's caller");
      depth = node.depth;
      ++read;
    }
  }
  return read > 0;
}

// The input stands for a symbol table and a listing at once.
bool disassembly(std::string_view input) {
  const auto read = [](std::string_view text) {
    std::vector<code::Routine> routines = code::read_objdump(text, code::read_symbol_table(text));
    std::ranges::move(code::read_sass(text), std::back_inserter(routines));
    return routines;
  };
  const std::vector<code::Routine> routines = read(input);
  const auto compare_with = [&](std::string_view text) {
    code::Comparer comparer({{std::string(first_bytes(input, 40)), "file", false, 1}}, false);
    comparer.add("file", routines, read(text));
    return std::move(comparer).finish();
  };
  const CodeComparison same = compare_with(input);
  require(same.changed == 0 && same.moved == 0, "code is the same as itself");
  const CodeComparison cut = compare_with(input.substr(0, input.size() * 3 / 4));
  for (const CodeDifference& one : cut.functions) {
    require(std::ranges::count(one.excerpt, '\n') <= 20, "an excerpt is short");
  }
  return !routines.empty();
}

bool quantities(std::string_view input) {
  const bool duration = accepts([&] {
    const Duration read = parse_duration(input);
    require(read >= 0s && std::isfinite(read.count()), "a duration is finite and not negative");
    const Duration again = parse_duration(format_duration(read));
    const Duration rounding = Duration(read < 10s ? 0.1 : read < 89s ? 1 : read < 47h ? 60 : 3600);
    require(std::chrono::abs(again - read) <= rounding, "a duration reads back");
  });
  const bool threshold = accepts([&] {
    const double read = parse_threshold(input);
    require(read >= 0 && std::isfinite(read), "a threshold is finite and not negative");
  });
  return accepts([&] { parse_size(input); }) || duration || threshold;
}

bool commands(std::string_view input) {
  const std::vector<std::string> lines = commands::command_lines(input);
  require(lines.size() <= commands::kMaxCommandsPerComment + 1, "a comment has few commands");
  require(commands::command_lines("> " + replace_all(input, "\n", "\n> ")).empty(),
          "a quote has none");
  return !lines.empty() && accepts([&] {
    for (const std::string& line : lines) {
      commands::project_option(line);
      const commands::ParsedCommand instruction = commands::parse_command(line);
      if (instruction.verb != commands::Verb::Bisect && instruction.verb != commands::Verb::Compare)
        continue;
      for (const std::string& ref : instruction.arguments) {
        require(!ref.empty() && !ref.starts_with('-'), "a ref cannot pass for an option");
      }
    }
  });
}

// The first line is a path, too.
bool codeowners(std::string_view input) {
  const std::vector<std::string> owners = github::code_owners(
      input, {"src/a.cpp", "docs/x/y.md", std::string(split(input, '\n').at(0))});
  require(std::set(owners.begin(), owners.end()).size() == owners.size(), "an owner is named once");
  for (const std::string& owner : owners) {
    require(owner.starts_with('@') && input.find(owner.substr(0, owner.find(' '))) != input.npos,
            "an owner is a mention from the file");
  }
  return !owners.empty();
}

bool commit_message(std::string_view input) {
  const std::vector<github::PullRequestReference> landings =
      github::referenced_pull_requests(input, "acme/widgets");
  require(landings.size() <= 2, "a message costs two requests at most");
  for (const github::PullRequestReference& landing : landings) {
    require(landing.number > 0 && input.find(std::to_string(landing.number)) != input.npos,
            "a pull request's number is from the message");
  }
  return !landings.empty();
}

// The input is the text of an issue that another instance has filed.
bool issue_text(std::string_view input) {
  const std::optional<OriginalIssue> original =
      tracker::read_original_issue(input, {.patch = "5d41402a"});
  if (!original) return false;
  require(original->same_diff && git::is_full_sha(original->commit), "it blames the same change");
  require(original->fixed_by.empty() || git::is_full_sha(original->fixed_by), "a fix is a commit");
  return true;
}

// The input is a suite's command, on its way into an issue and back.
bool reproduce(std::string_view input) {
  const std::string masked = mask_command(input);
  require(masked == input || masked.find("***") != masked.npos, "only secrets are changed");
  const auto is_ascii = [](unsigned char letter) { return letter > 0 && letter < 0x80; };
  if (trim(input).empty() || !std::ranges::all_of(input, is_ascii)) return false;
  const Config config{.project = {.repo = "."},
                      .suites = {{.name = "ops", .workloads = {{.command = std::string(input)}}}}};
  const std::string text = portable_config(config, {.suite = "ops"}).value().text;
  require(printable(text) == text, "it is one line");
  return accepts([&] {
    require(parse_config(text, "text").suites.at(0).workloads.at(0).command == masked,
            "a command comes back as it was");
  });
}

bool configuration(std::string_view input) {
  return accepts([&] {
    const Config config = parse_config(std::string(input), "perfsheriff.yaml");
    require(!config.suites.empty() && !config.testbeds.empty(), "there is something to measure");
    for (const SuiteConfig& suite : config.suites) {
      require(!suite.workloads.empty() && suite.runs > 0, "a suite runs");
    }
  });
}

bool webhook(std::string_view input) {
  return accepts([&] { github::parse_webhook(input); });
}

// The input is tried as a comment, and as the text that a record carries.
bool check_record(std::string_view input) {
  const PullCheck check{.head = std::string(40, 'a'), .details = std::string(input)};
  const std::string record = tracker::format_check_record("widgets", check);
  require(record.find("-->") + 3 == record.size(), "a record is one hidden comment");
  require(tracker::parse_check_record("widgets", record).has_value(), "a record can be read back");
  return tracker::parse_check_record("widgets", input).has_value();
}

// Any text may also end up in an annotation.
bool event(std::string_view input) {
  const std::string line =
      actions::format_annotation({.title = std::string(input), .text = std::string(input)});
  require(line.find_first_of("\r\n") == std::string::npos && line.find("##[") == std::string::npos,
          "an annotation is one command");
  return accepts([&] { actions::read_payload(input, "event.json"); });
}

bool url(std::string_view input) {
  require(net::percent_decode(net::percent_encode(input)) == input, "encoding reads back");
  const std::optional<net::Url> read = net::parse_url(input);
  if (!read) return false;
  require(read->port > 0 && read->port < 65536 && !read->host.empty(), "a URL has an address");
  require((read->host + read->target).find_first_of("\r\n") == std::string::npos,
          "a URL cannot add a header");
  const std::optional<net::Url> again = net::parse_url(read->origin());
  require(again && again->origin() == read->origin(), "an origin reads back");
  return true;
}

bool package_index(std::string_view input) {
  return accepts([&] {
    const auto versions =
        sources::read_index_page(input, "demo", sources::Interpreter{11, "x86_64"}, "input");
    for (const sources::IndexedVersion& one : versions) {
      require(sources::PythonVersion::parse(one.version.text()) == one.version,
              "a version reads back");
    }
    const sources::PackageSets sets({{"demo", versions}, {"other", versions}}, "");
    for (sources::CatalogEntry& listing : sets.entries()) {
      require(sources::is_version_name(listing.revision.version), "a version is a plain word");
      const bool whole =
          sets.complete(listing, [](const auto&, const auto&) { return std::nullopt; });
      require(whole == listing.problem.empty(), "a version that is passed over has a reason");
    }
  });
}

bool wheel_metadata(std::string_view input) {
  const auto requirements =
      sources::read_requirements(input).value_or(std::vector<sources::Requirement>());
  for (const sources::Requirement& one : requirements) {
    require(!one.package.empty() && sources::normal_package_name(one.package) == one.package,
            "a requirement names a package");
    sources::satisfies({.release = {2, 8}, .dev = 1, .local = "cpu"}, one.specifiers);
  }
  return !requirements.empty();
}

// As the output of each of Slurm's programs.
bool slurm_output(std::string_view input) {
  executors::slurm::parse_rejection(input);
  executors::slurm::parse_default_qos(input);
  executors::slurm::has_node_up("", input);
  require(executors::slurm::parse_time_limit("", input).value_or(0s) >= 0s,
          "a time limit is not negative");
  const Duration next = executors::slurm::next_time_limit(10h, input).value();
  require(next >= 5h && next < 10h, "the next limit is shorter, by half at most");
  const auto entries = executors::slurm::read_queue(input);
  for (const auto& [name, entry] : entries) {
    entry.condition();
    require(entry.text().find_first_of("\r\n") == std::string::npos, "a state is one line");
  }
  return !entries.empty();
}

// One on each line. Each line is also tried as specifiers.
bool versions(std::string_view input) {
  std::vector<sources::PythonVersion> read;
  for (const std::string_view line : split(input, '\n')) {
    sources::satisfies({.release = {3, 11}}, line);
    const std::optional<sources::PythonVersion> one = sources::PythonVersion::parse(line);
    if (!one || read.size() == 8) continue;
    require(sources::PythonVersion::parse(one->text()) == one, "a version reads back");
    const sources::PythonVersion release{.release = one->release};
    require(sources::satisfies(release, "==" + release.text()) &&
                !sources::satisfies(release, "<" + release.text()),
            "a release is itself");
    read.push_back(*one);
  }
  for (const sources::PythonVersion& a : read) {
    for (const sources::PythonVersion& b : read) {
      require((a < b) == (b > a), "the order is the same from both sides");
      for (const sources::PythonVersion& c : read)
        require(a > b || b > c || a <= c, "it is transitive");
    }
  }
  return !read.empty();
}

// The names of its opening tags. Each tag must be one that a case's page needs.
std::vector<std::string> tags_in(const std::string& html) {
  static const std::set<std::string, std::less<>> kKnown = {
      "a",      "blockquote", "code",  "details", "div", "h3", "li",    "p",  "pre",
      "strong", "summary",    "table", "tbody",   "td",  "th", "thead", "tr", "ul"};
  std::vector<std::string> names;
  for (std::size_t at = 0; (at = html.find('<', at)) != std::string::npos; ++at) {
    const std::string tag = html.substr(at + 1, html.find('>', at) - at - 1);
    const std::string name = tag.substr(0, tag.find(' '));
    require(kKnown.contains(name.substr(name.starts_with('/') ? 1 : 0)), "a tag is one of ours");
    if (name == "a") {
      require(glob_match("a href=\"http*\"", tag) && std::ranges::count(tag, '"') == 2,
              "a link leads to the web");
    }
    if (!name.starts_with('/')) names.push_back(name);
  }
  return names;
}

// As an issue's whole body, and as other people's text in one.
bool prose(std::string_view input) {
  using Tags = std::vector<std::string>;
  const auto tags = [](std::string_view text) {
    return tags_in(web::markdown_to_html(text).markup);
  };
  require(tags("x " + report::markdown::text(input)) == Tags{"p"}, "text stays text");
  require(tags(report::markdown::code(input)) == Tags{"p", "code"}, "a code span stays one");
  require(tags(report::markdown::fenced("", input)) == Tags{"pre"}, "a code block stays one");
  require(std::ranges::count(tags(report::markdown::heading({"a"}) +
                                  report::markdown::row({report::markdown::text(input)})),
                             "td") == 1,
          "a cell stays one");
  return !tags(input).empty();
}

// Each line is an entry: a letter for its kind, its path, and a link's target. The bytes of an
// archive are libarchive's to read, and their checksums would stop a fuzzer at the door.
void write_tar(std::string_view entries, const fs::path& file) {
  const std::unique_ptr<archive, decltype(&archive_write_free)> tar(archive_write_new(),
                                                                    archive_write_free);
  archive_write_set_format_gnutar(tar.get());
  require(archive_write_open_filename(tar.get(), file.c_str()) == ARCHIVE_OK, "it can be written");
  for (const std::string_view line : split(entries, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 2) continue;
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    const std::string target(words.back());
    archive_entry_set_pathname(entry.get(), std::string(words[1]).c_str());
    archive_entry_set_filetype(entry.get(), words[0] == "d"   ? AE_IFDIR
                                            : words[0] == "l" ? AE_IFLNK
                                                              : AE_IFREG);
    if (words[0] == "l") archive_entry_set_symlink(entry.get(), target.c_str());
    if (words[0] == "h") archive_entry_set_hardlink(entry.get(), target.c_str());
    archive_write_header(tar.get(), entry.get());
  }
}

bool archives(std::string_view input) {
  const fs::path around =
      fs::canonical(fs::temp_directory_path()) / fmt::format("perfsheriff-fuzz-{}", ::getpid());
  const fs::path inside = around / "out";
  fs::remove_all(around);
  fs::create_directories(inside);
  write_tar(input.substr(0, 500), around / "tar");
  const bool accepted = accepts([&] { unpack_archive(around / "tar", inside); });
  require(std::distance(fs::directory_iterator(around), {}) == 2, "nothing is written outside");
  for (const auto& entry : fs::recursive_directory_iterator(inside)) {
    std::error_code leads_nowhere;
    const fs::path real = fs::canonical(entry, leads_nowhere);
    require(leads_nowhere || *real.lexically_relative(inside).begin() != "..",
            "no link leads outside");
  }
  fs::remove_all(around);
  return accepted;
}

bool pin_file(std::string_view input) {
  const auto reads = [&](const std::string& pattern) {
    return accepts([&] {
      const std::string name = git::parse_pin_file(std::string(input), pattern, "input").name;
      require(!name.empty() && !name.starts_with('-') && name.find_first_of(" \n~^:") == name.npos,
              "a pin is one name, which git cannot take for an option or an expression");
    });
  };
  const bool by_pattern = reads("==(.*)$");
  return reads("") || by_pattern;
}

bool source_names(std::string_view input) {
  formats::SourceNames names;
  std::istringstream file{std::string(input)};
  formats::add_names_from_debug_info(file, names);
  formats::add_names_from_ninja_log(input, names);
  formats::add_names_from_depfile(input, names);
  for (const std::string& name : names) {
    require(!name.empty() && name.find_first_of("/\n") == name.npos, "a name has no directory");
  }
  return !names.empty();
}

const std::map<std::string, bool (*)(std::string_view)>& checks() {
  static const std::map<std::string, bool (*)(std::string_view)> kChecks = {
      {"archives", archives},
      {"check_record", check_record},
      {"codeowners", codeowners},
      {"commands", commands},
      {"configuration", configuration},
      {"disassembly", disassembly},
      {"event", event},
      {"package_index", package_index},
      {"pin_file", pin_file},
      {"source_names", source_names},
      {"prose", prose},
      {"quantities", quantities},
      {"results", results},
      {"dates", dates},
      {"samples", samples},
      {"trace", trace},
      {"url", url},
      {"versions", versions},
      {"webhook", webhook},
      {"slurm", slurm_output},
      {"wheel_metadata", wheel_metadata},
      {"commit_message", commit_message},
      {"reproduce", reproduce},
      {"issue_text", issue_text},
  };
  return kChecks;
}

}  // namespace

std::vector<std::string> fuzz_targets() {
  std::vector<std::string> names;
  for (const auto& [name, check] : checks()) names.push_back(name);
  return names;
}

bool check_parser(const std::string& target, std::string_view input) {
  return checks().at(target)(input);
}

}  // namespace perfsheriff

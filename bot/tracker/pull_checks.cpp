#include "bot/tracker/pull_checks.h"

#include <algorithm>
#include <cmath>

#include <zlib.h>

#include "bot/net/crypto.h"
#include "bot/report/markdown.h"
#include "bot/report/pull_check.h"
#include "bot/tracker/marker.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff::tracker {
namespace {

constexpr std::string_view kCheckKey = "check";
constexpr std::string_view kRecordEnd = " -->";
// This leaves more than a third of a comment for its text.
constexpr std::size_t kLongestRecord = 40'000;
constexpr std::size_t kLongestRecordJson = 4'000'000;
// Anybody can post what looks like a record, and each author's permission costs a request.
constexpr int kMostAuthorsChecked = 5;

std::string record_start(std::string_view project) {
  return fmt::format("<!-- perfsheriff {} record ", net::percent_encode(project));
}

// zlib's signatures take bytes as unsigned characters.
std::string deflate_text(std::string_view text) {
  const std::vector<Bytef> input(text.begin(), text.end());
  uLongf size = compressBound(input.size());
  std::vector<Bytef> output(size);
  if (compress2(output.data(), &size, input.data(), input.size(), Z_BEST_COMPRESSION) != Z_OK) {
    throw give_up("a check's record cannot be compressed");
  }
  output.resize(size);
  return {output.begin(), output.end()};
}

std::string inflate_text(std::string_view bytes) {
  const std::vector<Bytef> input(bytes.begin(), bytes.end());
  uLongf size = kLongestRecordJson;
  std::vector<Bytef> output(size);
  if (uncompress(output.data(), &size, input.data(), input.size()) != Z_OK) {
    throw bad_input("it is damaged or too large");
  }
  output.resize(size);
  return {output.begin(), output.end()};
}

// Clears what means something only in the store and the job that ran the check.
void clear_local_fields(PullCheck& check) {
  check.requests = check.comparisons = check.layout_tests = {};
  check.job_budget.reset();
}

// Keeps only what a waiver is compared by, since digits and prose do not compress.
void strip_for_record(Comparison& row) {
  constexpr double kSteps = 1e5;
  row.reason.clear();
  row.interval.reset();
  row.before.reset();
  if (!row.change) return;
  row.change = std::round(*row.change * kSteps) / kSteps;
  row.after.reset();
}

bool has_something_to_say(const PullCheck& check) {
  if (check.scope == PullCheck::Scope::MergeGroup) {
    return check.state == PullCheck::State::Done && result_of(check) != CheckResult::Success;
  }
  return !check.requests.empty() || check.noteworthy;
}

std::string check_link(github::Api& api, const Config& config, const PullCheck& check) {
  if (check.comment_id == 0 && !config.run_url.empty()) return config.run_url;
  if (check.is_active() && !config.server.url.empty()) return config.server.url + "/testbeds";
  if (check.pull_request == 0) return config.server.url;
  const std::string page = api.pull_request({config.github->source_repo, check.pull_request}).url;
  return check.comment_id == 0 ? page : fmt::format("{}#issuecomment-{}", page, check.comment_id);
}

std::vector<PullCheck> recorded_checks(github::Api& api, const Config& config,
                                       std::int64_t pull_request) {
  const std::string& repo = config.github->source_repo;
  int authors_checked = 0;
  const auto is_trusted = [&](const github::User& author) {
    if (api.is_self(author) || author.login == "github-actions[bot]") return true;
    try {
      return ++authors_checked <= kMostAuthorsChecked && api.may_write(repo, author.login);
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::TryAgain) throw;
      return false;
    }
  };
  const std::string marker = make_marker(config.project.name, "comment", kCheckKey);
  std::vector<PullCheck> recorded;
  for (const github::Comment& comment : api.comments({repo, pull_request})) {
    // The marker must come first, because another bot may quote anybody's text.
    if (!comment.body.starts_with(marker) || !is_trusted(comment.author)) continue;
    std::optional<PullCheck> check = parse_check_record(config.project.name, comment.body);
    if (check && check->pull_request == pull_request) recorded.push_back(*std::move(check));
  }
  return recorded;
}

}  // namespace

std::string format_check_record(std::string_view project, PullCheck check) {
  clear_local_fields(check);
  check.progress.clear();
  for (Objection& objection : check.objections) strip_for_record(objection.row);
  if (check.waiver) std::ranges::for_each(check.waiver->sizes, strip_for_record);
  for (const bool with_details : {true, false}) {
    if (!with_details) check.details.clear();
    const std::string json = redact(encode(check));
    const std::string packed = net::encode_base64(deflate_text(json));
    if (json.size() <= kLongestRecordJson && packed.size() <= kLongestRecord) {
      return fmt::format("{}{}{}", record_start(project), packed, kRecordEnd);
    }
  }
  return "";
}

std::optional<PullCheck> parse_check_record(std::string_view project, std::string_view body) {
  const std::string start = record_start(project);
  for (std::string_view line : split(body, '\n')) {
    if (!line.starts_with(start)) continue;
    line.remove_prefix(start.size());
    try {
      auto check =
          decode<PullCheck>(inflate_text(net::decode_base64(line.substr(0, line.find(' ')))));
      clear_local_fields(check);
      check.cc.clear();
      return git::is_full_sha(check.head) ? std::optional(check) : std::nullopt;
    } catch (const Error& error) {
      log::warning("a check's record in a comment is ignored: {}", error.what());
      return std::nullopt;
    }
  }
  return std::nullopt;
}

std::int64_t put_check_comment(Poster& poster, const Config& config, const PullCheck& check,
                               bool retry) {
  // A partial check answers in the reply to its command.
  if (check.scope == PullCheck::Scope::Partial || check.pull_request == 0) return 0;
  if (check.superseded) return check.comment_id;
  const bool whole = check.scope == PullCheck::Scope::Whole;
  const github::Thread thread{config.github->source_repo, check.pull_request};
  const std::string key(whole ? kCheckKey : "merge-queue");
  // An earlier comment is always brought up to date, or it would go on showing an old result.
  std::int64_t known = check.comment_id;
  if (known == 0 && !has_something_to_say(check)) {
    known = poster.find_comment(thread, key);
    if (known == 0) return 0;
  }
  // The record comes first, because a text that is too long is cut at its end.
  const std::string record = whole ? format_check_record(config.project.name, check) : "";
  return poster.put_comment(
      thread, key, report::markdown::paragraphs({record, report::render_check_comment(check)}),
      retry, known);
}

void set_check_status(github::Api& api, const Config& config, const PullCheck& check) {
  const bool partial = check.scope == PullCheck::Scope::Partial;
  const github::CommitStatus status{
      .sha = check.head,
      .context = fmt::format("perfsheriff/{}{}", config.project.name, partial ? " (in part)" : ""),
      .state = std::string(name_of(result_of(check))),
      .description = redact(report::check_description(check)),
      .url = check_link(api, config, check)};
  const std::string& repo = config.github->source_repo;
  if (!api.put_check_run(repo, status, report::render_check(check))) api.add_status(repo, status);
}

PullState state_of(const github::PullRequest& pull) {
  return {.number = pull.number,
          .head = pull.head,
          .base_branch = pull.base_branch,
          .open = pull.open && git::is_full_sha(pull.head),
          .draft = pull.draft,
          .from_fork = pull.head_repo.empty() || pull.head_repo != pull.base_repo,
          .labels = pull.labels,
          .updated_at = pull.updated_at};
}

void add_pull_answerers(Answerers& answerers, github::Api& api, const Config& config) {
  const std::string& repo = config.github->source_repo;
  add_answerer<PullStateQuestion>(answerers, [&](const PullStateQuestion& question) {
    const auto pull = api.find_pull_request({repo, question.number});
    return pull ? state_of(*pull) : PullState{.number = question.number};
  });
  add_answerer<OpenPullsQuestion>(answerers, [&](const OpenPullsQuestion& question) {
    std::vector<PullState> open;
    std::ranges::transform(api.open_pull_requests(repo, config.project.branch,
                                                  static_cast<std::size_t>(question.pages)),
                           std::back_inserter(open), state_of);
    return open;
  });
  add_answerer<RecordedChecksQuestion>(answerers, [&](const RecordedChecksQuestion& question) {
    return recorded_checks(api, config, question.pull_request);
  });
}

}  // namespace perfsheriff::tracker

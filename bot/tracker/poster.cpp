#include "bot/tracker/poster.h"

#include <algorithm>

#include "bot/config/secrets.h"
#include "bot/net/crypto.h"
#include "bot/report/markdown.h"
#include "bot/tracker/marker.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::tracker {
namespace {

// How long a retry waits for GitHub's lists to show the earlier attempt.
constexpr Duration kListLag = 3s;
// The search for a marker covers our newest thousand issues. The number of an older one is in the
// store.
constexpr std::size_t kIssuePagesSearched = 10;
// Room for the marker and the stamp. The stamp has a few bytes for each label.
constexpr std::size_t kMarkerAndStampBytes = 2'000;
constexpr std::size_t kCommentMarkerBytes = 500;

template <class Search>
auto search_allowing_for_lag(Clock& clock, bool retry, Search search) {
  auto found = search();
  if (!found.empty() || !retry) return found;
  clock.sleep(kListLag);
  return search();
}

// Some servers neither tell us our login nor mark us as a bot. If the response to our first write
// is then lost, the marker alone cannot identify that write, because anybody can compute a marker.
// So the write also carries an HMAC of the marker, keyed with our token. Somebody may copy that, so
// the oldest post that carries it is taken as ours.
std::string authorship_proof(const std::string& marker) {
  const std::string token = read_secret("GITHUB_TOKEN").value_or("");
  return fmt::format("<!-- {} -->", short_hash(net::hmac_signature(token, marker)));
}

std::string proof_if_needed(github::Api& api, const std::string& marker) {
  return api.knows_own_login() ? "" : '\n' + authorship_proof(marker);
}

template <class Post>
bool is_ours(github::Api& api, const Post& post, const std::string& marker, bool retry) {
  return has_marker(post.body, marker) &&
         (api.is_self(post.author) || (retry && has_marker(post.body, authorship_proof(marker))));
}

// For follow-up work whose failure must not fail the write that has just succeeded.
template <class Action>
void best_effort(std::string_view what, Action action) {
  try {
    action();
  } catch (const Error& error) {
    log::warning("cannot {}: {}", what, error.what());
  }
}

std::size_t room_for_text(const IssueBody& parts) {
  const std::size_t taken = kMarkerAndStampBytes + parts.before.size() + parts.after.size();
  return report::markdown::kBodyLimit - std::min(taken, report::markdown::kBodyLimit);
}

// Cuts between lines, because half a line could end inside a code span and so mention somebody.
std::string_view whole_lines_that_fit(std::string_view text) {
  const std::size_t room = report::markdown::kBodyLimit - kCommentMarkerBytes;
  return text.size() <= room ? text : text.substr(0, text.rfind('\n', room) + 1);
}

IssueStamp make_stamp(const report::IssueText& text, github::IssueState state) {
  IssueStamp stamp{.state = state, .title = short_digest(text.title)};
  for (const std::string& label : text.labels) stamp.labels.push_back(short_digest(label));
  return stamp;
}

}  // namespace

std::optional<github::Issue> Poster::find_known(const std::string& key, const IssueRef& known) {
  const github::Thread thread{repo_, known.number};
  const bool same_repo = to_lower(known.repo) == to_lower(repo_);
  std::optional<github::Issue> issue = same_repo ? api_.issue(thread) : api_.find_issue(thread);
  if (!issue) return std::nullopt;
  // Either the marker or the URL is enough: people may have removed the marker, and a renamed
  // repository or a transferred issue has a new URL.
  const bool marked = case_marked_in(issue->body) == key && api_.is_self(issue->author);
  if (!marked && issue->url != known.url) return std::nullopt;
  // A transferred issue has a new number in another repository. Keep the old one, which GitHub
  // redirects.
  issue->number = known.number;
  return issue;
}

IssueRef Poster::put_issue(const DesiredIssue& desired, bool retry) {
  const std::string marker = make_marker(project_, "case", desired.key);
  std::optional<github::Issue> issue;
  if (desired.known) issue = find_known(desired.key, *desired.known);
  const bool known_as_closed = issue && desired.known->closed;
  const bool closed = desired.state != github::IssueState::Open;
  if (!issue && desired.known) {
    if (closed) return *desired.known;  // A closed case is not filed again.
    log::warning("{} is not #{} of {}, so it is filed anew", desired.known->url,
                 desired.known->number, repo_);
  }
  if (!issue) issue = find_or_create(desired, marker, retry);
  update(*issue, desired, marker, known_as_closed);
  best_effort("look for duplicates", [&] { close_duplicates(*issue, marker); });
  return {.number = issue->number, .url = issue->url, .repo = repo_, .closed = closed};
}

// Our issues that carry the marker, oldest first.
std::vector<github::Issue> Poster::issues_with(const std::string& marker, std::size_t pages,
                                               bool retry) {
  std::vector<github::Issue> issues = api_.own_issues(repo_, pages);
  std::erase_if(issues,
                [&](const github::Issue& one) { return !is_ours(api_, one, marker, retry); });
  std::ranges::sort(issues, {}, &github::Issue::number);
  return issues;
}

github::Issue Poster::find_or_create(const DesiredIssue& desired, const std::string& marker,
                                     bool retry) {
  const auto found = search_allowing_for_lag(
      clock_, retry, [&] { return issues_with(marker, kIssuePagesSearched, retry); });
  if (found.empty()) return create(desired, marker);
  return api_.issue({repo_, found.front().number});  // The list's copy may be stale.
}

github::Issue Poster::create(const DesiredIssue& desired, const std::string& marker) {
  const report::IssueText text = desired.render(room_for_text({}));
  const IssueBody parts{.after = proof_if_needed(api_, marker),
                        .stamp = make_stamp(text, github::IssueState::Open)};
  github::Issue issue{.title = text.title,
                      .body = format_issue_body(parts, project_, marker, text.body),
                      .labels = text.labels};
  try {
    issue = api_.create_issue(repo_, issue);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::GiveUp || issue.labels.empty()) throw;
    log::warning("{}. Trying without labels", error.what());
    issue.labels.clear();
    issue = api_.create_issue(repo_, issue);
  }
  if (issue.labels.size() < text.labels.size()) {
    log::warning("GitHub dropped labels from #{}. Labelling takes push access", issue.number);
  }
  return issue;
}

void Poster::update(const github::Issue& issue, const DesiredIssue& desired,
                    const std::string& marker, bool known_as_closed) {
  const github::Thread thread{repo_, issue.number};
  // The issue may carry an earlier name of the project, since the default name includes the branch.
  const std::string project = case_marked_in(issue.body) == desired.key
                                  ? project_marked_in(issue.body).value_or(project_)
                                  : project_;
  IssueBody parts =
      parse_issue_body(issue.body, project, make_marker(project, "case", desired.key));
  const IssueStamp last = parts.stamp.value_or(IssueStamp{});
  const report::IssueText text = desired.render(room_for_text(parts));
  parts.stamp = make_stamp(text, desired.state);

  std::vector<std::string> labels = text.labels;
  std::erase_if(labels, [&](const std::string& label) {
    return std::ranges::count(last.labels, short_digest(label)) > 0;
  });
  try {
    if (!labels.empty()) api_.add_labels(thread, labels);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::TryAgain) throw;
    log::warning("cannot label #{}: {}", issue.number, error.what());
  }

  github::IssueChange change;
  if (text.title != issue.title && short_digest(issue.title) == last.title)
    change.title = text.title;
  const std::string body = format_issue_body(parts, project_, marker, text.body);
  if (replace_all(body, "\r", "") != replace_all(issue.body, "\r", "")) change.body = body;
  // If the stamp and the store disagree about whether the issue was closed, the store was restored
  // from an older backup. The issue's state is then left alone. Because of the new stamp, the next
  // poll treats that state as a person's decision.
  const bool open = desired.state == github::IssueState::Open;
  const bool case_state_changed =
      desired.state != last.state &&
      (open == known_as_closed || desired.state == github::IssueState::Completed);
  if (issue.open != open && (case_state_changed || (open && desired.refuted == issue.closed_at))) {
    change.state = desired.state;
  }
  api_.change_issue(thread, change);
}

void Poster::close_duplicates(const github::Issue& kept, const std::string& marker) {
  for (const github::Issue& other : issues_with(marker, 1, false)) {
    // An issue that was transferred away and back is listed under a new number, but is the same.
    if (other.number == kept.number || other.url == kept.url) continue;
    log::warning("closing #{}, which repeats #{}", other.number, kept.number);
    const IssueBody parts = parse_issue_body(other.body, project_, marker);
    const std::string body = fmt::format("Duplicate of #{}", kept.number);
    api_.change_issue(
        {repo_, other.number},
        {.body = report::markdown::paragraphs({parts.stamp ? parts.before : "", body, parts.after}),
         .state = github::IssueState::NotPlanned});
  }
}

std::int64_t Poster::find_comment(const github::Thread& thread, const std::string& key) {
  const std::string marker = make_marker(project_, "comment", key);
  for (const github::Comment& comment : api_.own_comments(thread)) {
    if (is_ours(api_, comment, marker, false)) return comment.id;
  }
  return 0;
}

std::int64_t Poster::put_comment(const github::Thread& thread, const std::string& key,
                                 const std::string& text, bool retry, std::int64_t known_id) {
  const std::string marker = make_marker(project_, "comment", key);
  const auto search = [&] {
    std::vector<github::Comment> comments = api_.own_comments(thread);
    std::erase_if(comments, [&](const auto& one) { return !is_ours(api_, one, marker, retry); });
    return comments;
  };
  const std::string body =
      fmt::format("{}{}\n\n{}", marker, proof_if_needed(api_, marker), whole_lines_that_fit(text));
  if (known_id != 0 && api_.change_comment(thread.repo, known_id, body)) return known_id;
  const std::vector<github::Comment> found = search_allowing_for_lag(clock_, retry, search);
  const bool updated = !found.empty() && (found.front().body == body ||
                                          api_.change_comment(thread.repo, found.front().id, body));
  const std::int64_t id = updated ? found.front().id : api_.add_comment(thread, body).id;
  if (!retry) return id;
  best_effort("look for duplicates", [&] {
    for (const github::Comment& other : search()) {
      if (other.id != id && api_.is_self(other.author)) api_.delete_comment(thread.repo, other.id);
    }
  });
  return id;
}

}  // namespace perfsheriff::tracker

#include "bot/tracker/posts.h"

#include <algorithm>

#include "bot/config/secrets.h"
#include "bot/github/crypto.h"
#include "bot/report/markdown.h"
#include "bot/tracker/marker.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr Duration kListLag = 3s;
// Our newest thousand issues. A case that is older has its number in the store.
constexpr std::size_t kPagesSought = 10;
// For the marker and the stamp, which has a few bytes for each label.
constexpr std::size_t kFrameBytes = 2'000;
constexpr std::size_t kCommentMarkerBytes = 500;

template <class Seek>
auto seek_well(Clock& clock, bool retry, Seek seek) {
  auto found = seek();
  if (!found.empty() || !retry) return found;
  clock.sleep(kListLag);
  return seek();
}

// A server that does not tell our login, and does not mark us as a bot, leaves nothing by which to
// know a first write whose answer was lost: anybody can work a marker out. So such a write also
// carries a proof, which only the token's holder can. Its oldest bearer is taken, since a copy
// comes after what it copies.
std::string proof_of(const std::string& marker) {
  const std::string token = read_secret("GITHUB_TOKEN").value_or("");
  return fmt::format("<!-- {} -->", short_hash(github::webhook_signature(token, marker)));
}

std::string proof_if_needed(github::Api& api, const std::string& marker) {
  return api.knows_own_login() ? "" : '\n' + proof_of(marker);
}

template <class Post>
bool is_ours(github::Api& api, const Post& post, const std::string& marker, bool retry) {
  return has_marker(post.body, marker) &&
         (api.is_self(post.author) || (retry && has_marker(post.body, proof_of(marker))));
}

// For what is not worth failing the write that has just been made.
template <class Action>
void if_possible(std::string_view what, Action action) {
  try {
    action();
  } catch (const Error& error) {
    log::warning("cannot {}: {}", what, error.what());
  }
}

std::size_t room_in(const Frame& frame) {
  const std::size_t taken = kFrameBytes + frame.before.size() + frame.after.size();
  return markdown::kBodyLimit - std::min(taken, markdown::kBodyLimit);
}

// Half a line could be half a code span, and ping somebody.
std::string_view whole_lines_that_fit(std::string_view text) {
  const std::size_t room = markdown::kBodyLimit - kCommentMarkerBytes;
  return text.size() <= room ? text : text.substr(0, text.rfind('\n', room) + 1);
}

Stamp stamp_of(const IssueText& text, github::Standing standing) {
  Stamp stamp{.standing = standing, .title = digest_of(text.title)};
  for (const std::string& label : text.labels) stamp.labels.push_back(digest_of(label));
  return stamp;
}

}  // namespace

std::optional<github::Issue> Posts::find_known(const std::string& key, const IssueRef& known) {
  const github::Thread thread{repo_, known.number};
  const bool same_repo = to_lower(known.repo) == to_lower(repo_);
  std::optional<github::Issue> issue = same_repo ? api_.issue(thread) : api_.find_issue(thread);
  if (!issue) return std::nullopt;
  // People may have removed the marker, and a renamed or transferred issue has another address.
  const bool marked = case_marked_in(issue->body) == key && api_.is_self(issue->author);
  if (!marked && issue->url != known.url) return std::nullopt;
  // A transferred issue has another number in another repository. The old address leads there.
  issue->number = known.number;
  return issue;
}

IssueRef Posts::put_issue(const WantedIssue& wanted, bool retry) {
  const std::string marker = make_marker(project_, "case", wanted.key);
  std::optional<github::Issue> issue;
  if (wanted.known) issue = find_known(wanted.key, *wanted.known);
  const bool known_as_closed = issue && wanted.known->closed;
  const bool closed = wanted.standing != github::Standing::Open;
  if (!issue && wanted.known) {
    if (closed) return *wanted.known;  // There is nothing to tell the new repository.
    log::warning("{} is not #{} of {}, so it is filed anew", wanted.known->url,
                 wanted.known->number, repo_);
  }
  if (!issue) issue = find_or_create(wanted, marker, retry);
  update(*issue, wanted, marker, known_as_closed);
  if_possible("seek duplicates", [&] { close_duplicates(*issue, marker); });
  return {.number = issue->number, .url = issue->url, .repo = repo_, .closed = closed};
}

// Oldest first.
std::vector<github::Issue> Posts::issues_with(const std::string& marker, std::size_t pages,
                                              bool retry) {
  std::vector<github::Issue> issues = api_.own_issues(repo_, pages);
  std::erase_if(issues,
                [&](const github::Issue& one) { return !is_ours(api_, one, marker, retry); });
  std::ranges::sort(issues, {}, &github::Issue::number);
  return issues;
}

github::Issue Posts::find_or_create(const WantedIssue& wanted, const std::string& marker,
                                    bool retry) {
  const auto found =
      seek_well(clock_, retry, [&] { return issues_with(marker, kPagesSought, retry); });
  if (found.empty()) return create(wanted, marker);
  return api_.issue({repo_, found.front().number});  // The list's copy may be stale.
}

github::Issue Posts::create(const WantedIssue& wanted, const std::string& marker) {
  const IssueText text = wanted.render(room_in({}));
  const Frame frame{.after = proof_if_needed(api_, marker),
                    .stamp = stamp_of(text, github::Standing::Open)};
  github::Issue issue{.title = text.title,
                      .body = fill_frame(frame, project_, marker, text.body),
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

void Posts::update(const github::Issue& issue, const WantedIssue& wanted, const std::string& marker,
                   bool known_as_closed) {
  const github::Thread thread{repo_, issue.number};
  // The project's name changes with its branch's.
  const std::string project = case_marked_in(issue.body) == wanted.key
                                  ? project_marked_in(issue.body).value_or(project_)
                                  : project_;
  Frame frame = read_frame(issue.body, project, make_marker(project, "case", wanted.key));
  const Stamp last = frame.stamp.value_or(Stamp{});
  const IssueText text = wanted.render(room_in(frame));
  frame.stamp = stamp_of(text, wanted.standing);

  std::vector<std::string> labels = text.labels;
  std::erase_if(labels, [&](const std::string& label) {
    return std::ranges::count(last.labels, digest_of(label)) > 0;
  });
  try {
    if (!labels.empty()) api_.add_labels(thread, labels);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::TryAgain) throw;
    log::warning("cannot label #{}: {}", issue.number, error.what());
  }

  github::IssueChange change;
  if (text.title != issue.title && digest_of(issue.title) == last.title) change.title = text.title;
  const std::string body = fill_frame(frame, project_, marker, text.body);
  if (replace_all(body, "\r", "") != replace_all(issue.body, "\r", "")) change.body = body;
  // Where the stamp and the store disagree, the store is an older backup. The issue then stays as
  // it is, and the new stamp makes the next poll take its state for a person's decision.
  const bool open = wanted.standing == github::Standing::Open;
  const bool case_has_moved =
      wanted.standing != last.standing &&
      (open == known_as_closed || wanted.standing == github::Standing::Completed);
  if (issue.open != open && (case_has_moved || (open && wanted.refuted == issue.closed_at))) {
    change.standing = wanted.standing;
  }
  api_.change_issue(thread, change);
}

void Posts::close_duplicates(const github::Issue& kept, const std::string& marker) {
  for (const github::Issue& other : issues_with(marker, 1, false)) {
    // One that was transferred away and back is listed under a new number.
    if (other.number == kept.number || other.url == kept.url) continue;
    log::warning("closing #{}, which repeats #{}", other.number, kept.number);
    const Frame frame = read_frame(other.body, project_, marker);
    const std::string body = fmt::format("Duplicate of #{}", kept.number);
    api_.change_issue(
        {repo_, other.number},
        {.body = markdown::paragraphs({frame.stamp ? frame.before : "", body, frame.after}),
         .standing = github::Standing::NotPlanned});
  }
}

std::int64_t Posts::put_comment(const github::Thread& thread, const std::string& key,
                                const std::string& text, bool retry, std::int64_t known_id) {
  const std::string marker = make_marker(project_, "comment", key);
  const auto seek = [&] {
    std::vector<github::Comment> comments = api_.own_comments(thread);
    std::erase_if(comments, [&](const auto& one) { return !is_ours(api_, one, marker, retry); });
    return comments;
  };
  const std::string body =
      fmt::format("{}{}\n\n{}", marker, proof_if_needed(api_, marker), whole_lines_that_fit(text));
  if (known_id != 0 && api_.change_comment(thread.repo, known_id, body)) return known_id;
  const std::vector<github::Comment> found = seek_well(clock_, retry, seek);
  const bool there = !found.empty() && (found.front().body == body ||
                                        api_.change_comment(thread.repo, found.front().id, body));
  const std::int64_t id = there ? found.front().id : api_.add_comment(thread, body).id;
  if (!retry) return id;
  if_possible("seek duplicates", [&] {
    for (const github::Comment& other : seek()) {
      if (other.id != id && api_.is_self(other.author)) api_.delete_comment(thread.repo, other.id);
    }
  });
  return id;
}

}  // namespace perfsheriff

#include "bot/store/nightlies.h"

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::store {

std::string plan_hash(const std::vector<SuiteCell>& cells) { return short_hash(encode(cells)); }

namespace nightlies {
namespace {

const char* const kSelect = "SELECT id, revision, position, seen_at, on_branch FROM nightlies ";
const char* const kSelectNight =
    "SELECT nightly, testbed, plan, state, problem, fingerprint, canaries, updated_at FROM nights ";

Nightly read(Row& row) {
  return {row.integer(), decode<Revision>(row.text()), row.integer(), row.time(), row.flag()};
}

Night read_night(Row& row) {
  return {.nightly = row.integer(),
          .testbed = row.text(),
          .plan = row.text(),
          .state = row.named<Night::State>(),
          .problem = row.text(),
          .fingerprint = decode<Facts>(row.text()),
          .canaries = decode<std::vector<Measurement>>(row.text()),
          .updated_at = row.time()};
}

}  // namespace

Nightly ensure(Store& store, const PlacedRevision& placed, Time now) {
  const Revision& revision = placed.revision;
  if (std::optional<Nightly> known = find(store, build_id(revision))) return *std::move(known);
  store.write(
      "INSERT OR IGNORE INTO nightlies (commit_sha, version, revision, position, seen_at)"
      " VALUES (?, ?, ?, ?, ?)",
      {revision.commit, revision.version, encode(revision), placed.position, now});
  return store
      .one(std::string(kSelect) + "WHERE commit_sha = ? AND version = ?",
           {revision.commit, revision.version}, read)
      .value();
}

Nightly get(Store& store, Id id) {
  auto nightly = store.one(std::string(kSelect) + "WHERE id = ?", {id}, read);
  if (!nightly) throw give_up("the store has no nightly {}", id);
  return *std::move(nightly);
}

std::optional<Nightly> find(Store& store, const BuildId& build) {
  if (const auto* commit = std::get_if<CommitId>(&build)) {
    return store.one(std::string(kSelect) + "WHERE commit_sha = ? AND version = ''", {commit->sha},
                     read);
  }
  const std::string& version = std::get<VersionId>(build).version;
  if (version.empty()) return std::nullopt;
  return store.one(std::string(kSelect) + "WHERE version = ? ORDER BY id LIMIT 1", {version}, read);
}

std::vector<Nightly> latest(Store& store, std::size_t count) {
  return store.all(std::string(kSelect) + "WHERE on_branch ORDER BY position DESC, id DESC LIMIT ?",
                   {count}, read);
}

std::vector<Nightly> between(Store& store, std::int64_t after, std::int64_t before) {
  return store.all(
      std::string(kSelect) + "WHERE on_branch AND position > ? AND position < ? ORDER BY position",
      {after, before}, read);
}

std::optional<WatchedRange> watched(Store& store) {
  return store.one(
      "SELECT min(position), max(position) FROM tasks JOIN nightlies ON nightlies.id = owner_id"
      " WHERE owner_kind = 'nightly' AND on_branch GROUP BY owner_kind",
      {}, [](Row& row) { return WatchedRange{row.integer(), row.integer()}; });
}

BuildId build_of(Store& store, Id id) {
  const auto read_id = [](Row& row) {
    return build_id({.commit = row.text(), .version = row.text()});
  };
  return store.one("SELECT commit_sha, version FROM nightlies WHERE id = ?", {id}, read_id).value();
}

void set_on_branch(Store& store, std::string_view name, bool on_branch) {
  store.write(
      "UPDATE nightlies SET on_branch = ? WHERE (commit_sha = ? AND version = '') OR version = ?",
      {on_branch, name, name});
}

bool retire(Store& store, bool published) {
  const std::string which =
      " WHERE on_branch AND (version <> '') = ? AND id IN (SELECT nightly FROM nights)";
  return store.one("SELECT id FROM nightlies" + which + " LIMIT 1", {published}, &Row::integer) &&
         store.write("UPDATE nightlies SET on_branch = 0" + which, {published}) > 0;
}

void learn_commit(Store& store, Id id, const std::string& commit) {
  Revision revision = get(store, id).revision;
  if (!is_published(revision) || commit.empty() || commit == revision.commit) return;
  revision.commit = commit;
  store.write("UPDATE OR IGNORE nightlies SET commit_sha = ?, revision = ? WHERE id = ?",
              {commit, encode(revision), id});
}

void save_night(Store& store, const Night& night) {
  store.write("INSERT OR REPLACE INTO nights VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
              {night.nightly, night.testbed, night.plan, night.state, night.problem,
               encode(night.fingerprint), encode(night.canaries), night.updated_at});
}

std::optional<Night> night(Store& store, Id nightly, std::string_view testbed) {
  return store.one(std::string(kSelectNight) + "WHERE nightly = ? AND testbed = ?",
                   {nightly, testbed}, read_night);
}

std::vector<Night> nights_of(Store& store, Id nightly) {
  return store.all(std::string(kSelectNight) + "WHERE nightly = ? ORDER BY testbed", {nightly},
                   read_night);
}

std::optional<Nightly> last_measured(Store& store, std::string_view testbed) {
  return store.one(std::string(kSelect) +
                       "WHERE on_branch AND EXISTS (SELECT 1 FROM nights WHERE nightly = id"
                       " AND testbed = ? AND state = 'measured') ORDER BY position DESC LIMIT 1",
                   {testbed}, read);
}

std::size_t count_skipped(Store& store, std::string_view testbed, Time since) {
  const auto count = store.one(
      "SELECT count(*) FROM nights WHERE testbed = ? AND state = 'skipped' AND updated_at >= ?",
      {testbed, since}, &Row::count);
  return static_cast<std::size_t>(count.value());
}

}  // namespace nightlies

namespace versions {

std::vector<PlacedVersion> all(Store& store) {
  return store.all("SELECT version, position FROM versions ORDER BY position, rowid", {},
                   [](Row& row) { return PlacedVersion{row.text(), row.integer()}; });
}

void add(Store& store, const PlacedVersion& placed) {
  store.write("INSERT INTO versions (version, position) VALUES (?, ?)",
              {placed.version, placed.position});
}

}  // namespace versions

}  // namespace perfsheriff::store

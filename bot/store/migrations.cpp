// The schema, as the list of its migrations. Declared in bot/store/store.h.

#include <array>

#include "bot/store/store.h"
#include "core/base/error.h"
#include "core/base/files.h"

namespace perfsheriff::store {
namespace {

// Script N turns format version N - 1 into N. Never edit a released script: add the next one. Times
// are seconds since 1970, enums are stored by name, and structs as JSON.
constexpr std::array kMigrations{R"sql(
CREATE TABLE nightlies (
  id INTEGER PRIMARY KEY,
  commit_sha TEXT NOT NULL,
  version TEXT NOT NULL,
  revision TEXT NOT NULL,
  position INTEGER NOT NULL,
  seen_at REAL NOT NULL,
  on_branch INTEGER NOT NULL DEFAULT 1,
  UNIQUE (commit_sha, version)
);
CREATE INDEX nightlies_by_position ON nightlies (position);

CREATE TABLE nights (
  nightly INTEGER NOT NULL REFERENCES nightlies,
  testbed TEXT NOT NULL,
  plan TEXT NOT NULL,
  state TEXT NOT NULL,
  problem TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  canaries TEXT NOT NULL,
  updated_at REAL NOT NULL,
  PRIMARY KEY (nightly, testbed)
);

CREATE TABLE series (
  id INTEGER PRIMARY KEY,
  testbed TEXT NOT NULL,
  suite TEXT NOT NULL,
  cell TEXT NOT NULL,
  name TEXT NOT NULL,
  metric TEXT NOT NULL,
  unit TEXT NOT NULL,
  better TEXT NOT NULL,
  selector TEXT NOT NULL,
  baseline INTEGER NOT NULL DEFAULT 0,
  watch TEXT NOT NULL DEFAULT '{}',
  UNIQUE (testbed, suite, cell, name, metric)
);

CREATE TABLE points (
  series INTEGER NOT NULL REFERENCES series,
  position INTEGER NOT NULL,
  nightly INTEGER NOT NULL REFERENCES nightlies,
  status TEXT NOT NULL,
  value REAL,
  spread REAL,
  PRIMARY KEY (series, position, nightly)
) WITHOUT ROWID;

CREATE TABLE cases (
  id INTEGER PRIMARY KEY,
  state TEXT NOT NULL,
  content TEXT NOT NULL,
  issue_number INTEGER,
  issue_url TEXT NOT NULL DEFAULT ''
);
CREATE INDEX cases_by_state ON cases (state);

CREATE TABLE waivers (
  pull_request INTEGER PRIMARY KEY,
  content TEXT NOT NULL
);

CREATE TABLE tasks (
  id INTEGER PRIMARY KEY,
  owner_kind TEXT NOT NULL,
  owner_id INTEGER NOT NULL,
  priority INTEGER NOT NULL,
  testbed TEXT NOT NULL,
  budget REAL NOT NULL,
  benches TEXT NOT NULL,
  kind TEXT NOT NULL,
  request TEXT NOT NULL,
  is_foreign INTEGER NOT NULL,
  state TEXT NOT NULL,
  paused INTEGER NOT NULL DEFAULT 0,
  progress TEXT NOT NULL DEFAULT '',
  failure TEXT NOT NULL DEFAULT '',
  bad_input INTEGER NOT NULL DEFAULT 0,
  answer TEXT
);
CREATE INDEX tasks_by_state ON tasks (state);
CREATE INDEX tasks_by_owner ON tasks (owner_kind, owner_id);

CREATE TABLE jobs (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  task INTEGER NOT NULL REFERENCES tasks,
  label TEXT NOT NULL,
  state TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  not_before REAL NOT NULL DEFAULT 0,
  failure TEXT NOT NULL DEFAULT '',
  started_at REAL,
  job TEXT NOT NULL,
  result TEXT
);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_by_task ON jobs (task);

CREATE TABLE job_builds (
  job INTEGER NOT NULL REFERENCES jobs,
  build_key TEXT NOT NULL,
  PRIMARY KEY (job, build_key)
) WITHOUT ROWID;

CREATE TABLE lookups (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  owner_kind TEXT NOT NULL,
  owner_id INTEGER NOT NULL,
  kind TEXT NOT NULL,
  question TEXT NOT NULL,
  patient INTEGER NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  not_before REAL NOT NULL DEFAULT 0,
  held INTEGER NOT NULL DEFAULT 0,
  settled INTEGER NOT NULL DEFAULT 0,
  failure TEXT NOT NULL DEFAULT '',
  bad_input INTEGER NOT NULL DEFAULT 0,
  answer TEXT
);
CREATE INDEX lookups_by_owner ON lookups (owner_kind, owner_id);
CREATE INDEX lookups_waiting ON lookups (not_before) WHERE NOT settled;

CREATE TABLE inbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL,
  subject INTEGER NOT NULL,
  payload TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  not_before REAL NOT NULL,
  held INTEGER NOT NULL,
  failure TEXT NOT NULL DEFAULT ''
);

CREATE TABLE outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL,
  case_id INTEGER NOT NULL,
  order_id INTEGER NOT NULL,
  text TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  not_before REAL NOT NULL DEFAULT 0,
  held INTEGER NOT NULL DEFAULT 0,
  failure TEXT NOT NULL DEFAULT ''
);

CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  repo TEXT NOT NULL,
  thread INTEGER NOT NULL,
  comment INTEGER,
  case_id INTEGER NOT NULL,
  state TEXT NOT NULL,
  content TEXT NOT NULL,
  reply_id INTEGER NOT NULL DEFAULT 0,
  UNIQUE (repo, comment)
);
CREATE INDEX orders_by_state ON orders (state);

CREATE TABLE marks (
  name TEXT PRIMARY KEY,
  time REAL NOT NULL,
  text TEXT NOT NULL
) WITHOUT ROWID;
)sql",
                                 R"sql(
CREATE INDEX points_by_nightly ON points (nightly, series, value, status);

CREATE INDEX nightlies_by_version ON nightlies (version);

CREATE TABLE versions (
  version TEXT PRIMARY KEY,
  position INTEGER NOT NULL
);

CREATE TABLE case_briefs (
  id INTEGER PRIMARY KEY REFERENCES cases,
  testbed TEXT NOT NULL,
  signals INTEGER NOT NULL,
  to_culprit REAL,
  content TEXT NOT NULL
);
INSERT INTO case_briefs
  SELECT id, ifnull(json_extract(content, '$.testbed'), ''),
         ifnull(json_array_length(content, '$.signals'), 0), NULL,
         json_remove(content, '$.whole_suite', '$.bisection', '$.timeline')
  FROM cases;

CREATE TABLE case_series (
  case_id INTEGER NOT NULL REFERENCES cases,
  series INTEGER NOT NULL REFERENCES series,
  cause TEXT NOT NULL,
  PRIMARY KEY (case_id, series)
) WITHOUT ROWID;
CREATE INDEX case_series_by_series ON case_series (series);
INSERT OR IGNORE INTO case_series
  SELECT cases.id, series.id, json_extract(value, '$.cause')
  FROM cases, json_each(content, '$.signals') CROSS JOIN series
  WHERE testbed = json_extract(value, '$.series.key.testbed')
    AND suite = json_extract(value, '$.series.key.suite')
    AND cell = json_extract(value, '$.series.key.cell')
    AND name = json_extract(value, '$.series.key.name')
    AND metric = json_extract(value, '$.series.key.metric');

CREATE TABLE case_rows (
  case_id INTEGER NOT NULL REFERENCES cases,
  place INTEGER NOT NULL,
  testbed TEXT NOT NULL,
  suite TEXT NOT NULL,
  cell TEXT NOT NULL,
  name TEXT NOT NULL,
  metric TEXT NOT NULL,
  unit TEXT NOT NULL,
  better TEXT NOT NULL,
  selector TEXT NOT NULL,
  verdict TEXT NOT NULL,
  reason TEXT NOT NULL,
  status_before TEXT NOT NULL,
  status_after TEXT NOT NULL,
  before REAL,
  after REAL,
  change REAL,
  exact INTEGER NOT NULL,
  rounds INTEGER NOT NULL,
  low REAL,
  high REAL,
  PRIMARY KEY (case_id, place)
) WITHOUT ROWID;
INSERT INTO case_rows
  SELECT cases.id, key, json_extract(value, '$.series.key.testbed'),
         json_extract(value, '$.series.key.suite'), json_extract(value, '$.series.key.cell'),
         json_extract(value, '$.series.key.name'), json_extract(value, '$.series.key.metric'),
         json_extract(value, '$.series.unit'), json_extract(value, '$.series.better'),
         json_extract(value, '$.series.selector'), json_extract(value, '$.verdict'),
         json_extract(value, '$.reason'), json_extract(value, '$.status_before'),
         json_extract(value, '$.status_after'), json_extract(value, '$.before'),
         json_extract(value, '$.after'), json_extract(value, '$.change'),
         json_extract(value, '$.exact'), json_extract(value, '$.rounds'),
         json_extract(value, '$.interval.low'), json_extract(value, '$.interval.high')
  FROM cases, json_each(content, '$.whole_suite');
UPDATE cases SET content = json_remove(content, '$.whole_suite');
)sql",
                                 R"sql(
ALTER TABLE series ADD COLUMN identity TEXT NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN renamed_from TEXT NOT NULL DEFAULT '';

CREATE TABLE ledger (
  id INTEGER PRIMARY KEY,
  series INTEGER NOT NULL REFERENCES series,
  case_id INTEGER NOT NULL,
  kind TEXT NOT NULL,
  cause TEXT NOT NULL,
  nightly INTEGER NOT NULL REFERENCES nightlies,
  position INTEGER NOT NULL,
  factor REAL NOT NULL,
  remains REAL NOT NULL,
  anchor INTEGER NOT NULL,
  examined INTEGER NOT NULL,
  due_from INTEGER NOT NULL
);
CREATE INDEX ledger_by_series ON ledger (series);
CREATE INDEX ledger_by_case ON ledger (case_id, series);
CREATE INDEX ledger_by_cause ON ledger (cause);

-- Each case's own signals become its steps.
CREATE TEMP TABLE own AS
  SELECT cases.id AS case_id, state, series.id AS series,
         json_extract(value, '$.worse') AS worse,
         json_extract(value, '$.rerun.status_after') = 'ok' AS works,
         1 + json_extract(value, '$.rerun.change') AS ratio,
         ifnull(json_extract(content, '$.culprit.commits[#-1].sha'), '') AS cause,
         json_extract(content, '$.affected.id') AS nightly,
         json_extract(content, '$.affected.position') AS position,
         json_extract(content, '$.base.position') AS anchor
  FROM cases, json_each(content, '$.signals') CROSS JOIN series
  WHERE state IN ('open', 'fixed', 'accepted', 'noise')
    AND testbed = json_extract(value, '$.series.key.testbed')
    AND suite = json_extract(value, '$.series.key.suite')
    AND cell = json_extract(value, '$.series.key.cell')
    AND name = json_extract(value, '$.series.key.name')
    AND metric = json_extract(value, '$.series.key.metric')
    AND iif(json_extract(content, '$.culprit') IS NULL,
            json_extract(value, '$.cause') IN ('pending', 'unexplained'),
            json_extract(value, '$.cause') = 'commit' AND json_extract(value, '$.commit')
              IN ('', json_extract(content, '$.culprit.commits[#-1].sha')));
INSERT INTO ledger
  SELECT NULL, series, case_id, iif(worse, 'regression', 'improvement'), cause, nightly, position,
         factor, iif(worse, factor, 1), anchor, 0, 0
  FROM (SELECT *, iif(works AND ratio > 0, iif((ratio > 1) = worse, ratio, 1 / ratio),
                      iif(worse, 9e999, 1)) AS factor FROM own)
  ORDER BY case_id;
DROP TABLE own;

-- A fixed case has its fix at the nightly that was measured for it, or else at the newest.
INSERT INTO ledger
  SELECT NULL, series, case_id, 'fix', ifnull(json_extract(content, '$.fix.commit.sha'), ''),
         nightlies.id, nightlies.position, iif(factor < 9e999, 1 / factor, 1), 1, anchor, 0, 0
  FROM ledger JOIN cases ON cases.id = case_id
  JOIN nightlies ON nightlies.id = coalesce(
    (SELECT min(id) FROM nightlies
      WHERE commit_sha = json_extract(content, '$.fix.revision.commit')
        AND version = json_extract(content, '$.fix.revision.version')),
    (SELECT json_extract(other.content, '$.affected.id') FROM cases other
      WHERE json_extract(other.content, '$.culprit.commits[#-1].sha')
          = json_extract(cases.content, '$.fix.commit.sha')),
    (SELECT max(id) FROM nightlies))
  WHERE state = 'fixed' AND kind = 'regression';

-- What stands is measured once, since fixes were not credited to cases until now.
UPDATE ledger SET due_from = (SELECT max(position) + 1 FROM nightlies WHERE on_branch)
  WHERE case_id IN (SELECT id FROM cases WHERE state = 'open') AND remains > 1
    AND EXISTS (SELECT 1 FROM nightlies WHERE on_branch);

UPDATE cases SET content = json_set(content, '$.booked', json('true'))
  WHERE state IN ('open', 'fixed', 'accepted', 'noise');
UPDATE cases SET content = json_remove(content, '$.fix') WHERE state != 'fixed';
UPDATE cases SET content = json_set(content, '$.waiver.by_closing', json('true'))
  WHERE json_extract(content, '$.waiver.reason') = 'closed by hand';
UPDATE case_briefs SET content = json_remove(content, '$.fix')
  WHERE id IN (SELECT id FROM cases WHERE state != 'fixed');
UPDATE lookups SET kind = 'change' WHERE owner_kind = 'case' AND kind = 'reverted';

ALTER TABLE cases ADD COLUMN issue_repo TEXT NOT NULL DEFAULT '' COLLATE NOCASE;
ALTER TABLE cases ADD COLUMN issue_closed INTEGER NOT NULL DEFAULT 0;
-- From "https://HOST/OWNER/NAME/issues/N".
UPDATE cases SET issue_repo = substr(issue_url, instr(issue_url, '://') + 3);
UPDATE cases SET issue_repo = substr(issue_repo, instr(issue_repo, '/') + 1);
UPDATE cases
  SET issue_repo = substr(issue_repo, 1, length(issue_repo) - length('/issues/' || issue_number)),
      -- A sync that waits in the outbox may have yet to close or reopen the issue.
      issue_closed = (state IN ('fixed', 'accepted', 'noise', 'dismissed'))
                     != (id IN (SELECT case_id FROM outbox WHERE kind = 'sync'))
  WHERE issue_number NOTNULL;
CREATE INDEX cases_by_issue ON cases (issue_number);
)sql",
                                 R"sql(
CREATE TABLE pull_checks (
  id INTEGER PRIMARY KEY,
  pull_request INTEGER NOT NULL,
  scope TEXT NOT NULL,
  head TEXT NOT NULL,
  active INTEGER NOT NULL,
  comment_id INTEGER NOT NULL DEFAULT 0,
  content TEXT NOT NULL
);
CREATE INDEX pull_checks_by_pull_request ON pull_checks (pull_request, scope);
CREATE INDEX pull_checks_by_head ON pull_checks (head);
CREATE INDEX pull_checks_active ON pull_checks (id) WHERE active;

CREATE TABLE reminders (
  case_id INTEGER PRIMARY KEY,
  since REAL NOT NULL
);

-- A commit status now belongs to a check, and no longer to a command.
DELETE FROM outbox WHERE kind = 'check';
ALTER TABLE outbox ADD COLUMN check_id INTEGER NOT NULL DEFAULT 0;
)sql"};

int stored_version(Database& database, const fs::path& file) {
  const int version = database.one("PRAGMA user_version", {}, &Row::count).value_or(0);
  if (version > store_format_version()) {
    throw bad_input_at({file.string()},
                       fmt::format("this store has format version {}, and this perfsheriff reads "
                                   "up to {}",
                                   version, store_format_version()),
                       "Upgrade perfsheriff");
  }
  return version;
}

}  // namespace

int store_format_version() { return static_cast<int>(kMigrations.size()); }

void migrate(Database& database, const fs::path& file) {
  if (stored_version(database, file) == store_format_version()) return;
  // Changing the journal mode ignores SQLite's busy timeout, so processes take turns by a file
  // lock.
  std::optional<FileLock> alone;
  if (!file.empty()) alone = FileLock::acquire(file.string() + "-upgrade");
  database.run_script("PRAGMA journal_mode = WAL");
  for (int version = stored_version(database, file); version < store_format_version(); ++version) {
    Transaction transaction(database);
    transaction.lock();
    database.run_script(kMigrations.at(static_cast<std::size_t>(version)));
    database.run_script(fmt::format("PRAGMA user_version = {}", version + 1));
    transaction.commit();
  }
}

}  // namespace perfsheriff::store

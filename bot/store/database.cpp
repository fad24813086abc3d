#include "bot/store/database.h"

#include <map>

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <sqlite3.h>

#include "core/base/error.h"
#include "core/base/files.h"

namespace perfsheriff::store {
namespace {

// Writes take milliseconds, so a wait this long means that another process is stuck.
constexpr std::chrono::milliseconds kBusyTimeout = 30s;

Error translate(const SQLite::Exception& exception, const std::filesystem::path& file) {
  const int code = exception.getErrorCode();
  const bool passing = code == SQLITE_BUSY || code == SQLITE_FULL || code == SQLITE_IOERR;
  const bool full = code != SQLITE_BUSY && disk_is_full(file.parent_path());
  const std::string_view remedy = full ? ". Its disk is full: make room"
                                  : code == SQLITE_CORRUPT || code == SQLITE_NOTADB
                                      ? ". Put a backup in its place"
                                      : "";
  return {passing || full ? Error::Kind::TryAgain : Error::Kind::GiveUp,
          fmt::format("{}: {}{}", file.string(), exception.what(), remedy)};
}

struct Binder {
  SQLite::Statement& statement;
  int index;

  void operator()(std::monostate /*null*/) const { statement.bind(index); }
  void operator()(std::int64_t number) const { statement.bind(index, number); }
  void operator()(double number) const { statement.bind(index, number); }
  void operator()(std::string_view text) const { statement.bind(index, std::string(text)); }
};

}  // namespace

std::int64_t Row::integer() { return statement_.getColumn(column_++).getInt64(); }

double Row::real() { return statement_.getColumn(column_++).getDouble(); }

std::string Row::text() { return statement_.getColumn(column_++).getString(); }

bool Row::skip_null() {
  if (!statement_.isColumnNull(column_)) return false;
  ++column_;
  return true;
}

struct Database::Connection {
  enum class Writing { Autocommit, Deferred, Begun };

  std::filesystem::path file;
  SQLite::Database sqlite;
  // Cached statements. One is removed while it runs, so a nested use of the same SQL gets a copy.
  std::multimap<std::string, SQLite::Statement, std::less<>> idle;
  Writing writing = Writing::Autocommit;
  // Set by an error inside a transaction, after which SQLite may have rolled it back. All later
  // writes rethrow it. Otherwise a caller that caught the error would commit only its later writes.
  std::optional<Error> fatal_error;

  Error fail(const SQLite::Exception& exception) {
    Error error = translate(exception, file);
    if (writing != Writing::Autocommit) fatal_error = error;
    return error;
  }
};

Database::Database(const std::filesystem::path& file) {
  try {
    connection_ = std::make_unique<Connection>(Connection{
        file, SQLite::Database(file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE,
                               static_cast<int>(kBusyTimeout.count()))});
  } catch (const SQLite::Exception& exception) {
    throw translate(exception, file);
  }
}

Database::~Database() = default;

void Database::each(std::string_view sql, Parameters parameters,
                    const std::function<void(Row&)>& visit) {
  auto& idle = connection_->idle;
  try {
    auto found = idle.find(sql);
    if (found == idle.end()) {
      found = idle.emplace(sql, SQLite::Statement(connection_->sqlite, std::string(sql)));
    }
    auto taken = idle.extract(found);
    SQLite::Statement& statement = taken.mapped();
    int index = 0;
    for (const Parameter& each : parameters) std::visit(Binder{statement, ++index}, each.value);
    while (statement.executeStep()) {
      Row row(statement);
      visit(row);
    }
    statement.reset();
    statement.clearBindings();
    idle.insert(std::move(taken));
  } catch (const SQLite::Exception& exception) {
    throw connection_->fail(exception);
  }
}

int Database::write(std::string_view sql, Parameters parameters) {
  begin_if_deferred();
  each(sql, parameters, [](Row&) {});
  return sqlite3_changes(connection_->sqlite.getHandle());
}

std::int64_t Database::insert(std::string_view sql, Parameters parameters) {
  write(sql, parameters);
  return connection_->sqlite.getLastInsertRowid();
}

void Database::run_script(const std::string& sql) {
  try {
    connection_->sqlite.exec(sql);
  } catch (const SQLite::Exception& exception) {
    throw connection_->fail(exception);
  }
}

void Database::begin_if_deferred() {
  if (connection_->fatal_error) throw Error(*connection_->fatal_error);
  if (connection_->writing != Connection::Writing::Deferred) return;
  run_script("BEGIN IMMEDIATE");
  connection_->writing = Connection::Writing::Begun;
}

Transaction::Transaction(Database& database) : database_(database) {
  auto& writing = database_.connection_->writing;
  if (writing != Database::Connection::Writing::Autocommit)
    throw give_up("transactions cannot nest");
  writing = Database::Connection::Writing::Deferred;
}

Transaction::~Transaction() {
  auto& connection = *database_.connection_;
  if (connection.writing == Database::Connection::Writing::Begun) {
    // This fails only where SQLite has rolled back already.
    sqlite3_exec(connection.sqlite.getHandle(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
  connection.writing = Database::Connection::Writing::Autocommit;
  connection.fatal_error.reset();
}

void Transaction::commit() {
  if (const auto& fatal_error = database_.connection_->fatal_error) throw Error(*fatal_error);
  auto& writing = database_.connection_->writing;
  if (writing == Database::Connection::Writing::Begun) database_.run_script("COMMIT");
  writing = Database::Connection::Writing::Autocommit;
}

}  // namespace perfsheriff::store

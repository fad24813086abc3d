// A thin wrapper around one SQLite connection, with cached statements and transactions. Each thread
// has its own connection.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "core/base/clock.h"
#include "core/base/names.h"

namespace SQLite {
class Statement;
}

namespace perfsheriff::store {

// The value for one `?` in a statement. Values are always bound, and never put into the SQL text.
struct Parameter {
  Parameter() = default;
  Parameter(std::integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Parameter(double number) : value(number) {}
  Parameter(std::string_view text) : value(text) {}
  Parameter(const std::string& text) : value(std::string_view(text)) {}
  Parameter(Duration duration) : value(duration.count()) {}
  Parameter(Time time) : Parameter(time.time_since_epoch()) {}
  Parameter(NamedEnum auto named) : value(name_of(named)) {}
  template <class T>
  Parameter(const std::optional<T>& maybe) : Parameter(maybe ? Parameter(*maybe) : Parameter()) {}

  std::variant<std::monostate, std::int64_t, double, std::string_view> value;
};

using Parameters = std::initializer_list<Parameter>;

// A result row. Each call reads the next column.
class Row {
 public:
  explicit Row(SQLite::Statement& statement) : statement_(statement) {}

  std::int64_t integer();
  int count() { return static_cast<int>(integer()); }
  bool flag() { return integer() != 0; }
  double real();
  Time time() { return Time(Duration(real())); }
  std::string text();
  template <NamedEnum E>
  E named() {
    return parse_name<E>(text());
  }
  // As in `row.maybe(&Row::real)`, for a column that may be NULL.
  template <class T>
  std::optional<T> maybe(T (Row::*take)()) {
    return skip_null() ? std::nullopt : std::optional<T>((this->*take)());
  }

 private:
  bool skip_null();

  SQLite::Statement& statement_;
  int column_ = 0;
};

class Database {
 public:
  explicit Database(const std::filesystem::path& file);
  ~Database();

  // Runs a query, and calls `visit` for each row.
  void each(std::string_view sql, Parameters parameters, const std::function<void(Row&)>& visit);

  // Runs a query, and returns `read(row)` for each row.
  template <class Read>
  auto all(std::string_view sql, Parameters parameters, Read read) {
    std::vector<std::invoke_result_t<Read, Row&>> rows;
    each(sql, parameters, [&](Row& row) { rows.push_back(std::invoke(read, row)); });
    return rows;
  }

  // For a query that gives at most one row.
  template <class Read>
  auto one(std::string_view sql, Parameters parameters, Read read) {
    std::optional<std::invoke_result_t<Read, Row&>> found;
    each(sql, parameters, [&](Row& row) { found = std::invoke(read, row); });
    return found;
  }

  // Returns how many rows changed.
  int write(std::string_view sql, Parameters parameters = {});
  // Returns the new row's id.
  std::int64_t insert(std::string_view sql, Parameters parameters);
  void run_script(const std::string& sql);

 private:
  friend class Transaction;
  struct Connection;

  void begin_if_deferred();

  std::unique_ptr<Connection> connection_;
};

// All writes until `commit` happen together, or not at all. The write lock is taken at the first
// write, so reading and analysis before that block no other thread.
class Transaction {
 public:
  explicit Transaction(Database& database);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  // Takes the write lock now, for when the data that is read must not change before the writes.
  void lock() { database_.begin_if_deferred(); }
  void commit();

 private:
  Database& database_;
};

}  // namespace perfsheriff::store

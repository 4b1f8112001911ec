// Shorthand for statements with bound values. For the store's own sources; errors are thrown.
#pragma once

#include <SQLiteCpp/Backup.h>
#include <SQLiteCpp/SQLiteCpp.h>
#include <google/protobuf/message.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "common/status.h"
#include "server/packing/packing.h"

namespace frg {

// Bytes that outlive the statement.
struct Blob {
  std::string_view bytes;
};

template <typename Value>
void Bind(SQLite::Statement& statement, int index, const Value& value) {
  if constexpr (std::is_base_of_v<google::protobuf::Message, Value>) {
    const std::string packed = Pack(value.SerializeAsString());
    statement.bind(index, packed.data(), static_cast<int>(packed.size()));
  } else if constexpr (std::is_same_v<Value, Blob>) {
    statement.bindNoCopy(index, value.bytes.data(), static_cast<int>(value.bytes.size()));
  } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    statement.bind(index, static_cast<int64_t>(value));
  } else if constexpr (requires { value.has_value(); }) {
    value ? Bind(statement, index, *value) : statement.bind(index);
  } else {
    statement.bind(index, value);
  }
}

// A connection that keeps its statements, since preparing one takes longer than most runs.
class Sql : public SQLite::Database {
 public:
  using SQLite::Database::Database;

  // The statement is ready to run, and valid until the same text is asked for again.
  template <typename... Values>
  SQLite::Statement& Query(const std::string& text, const Values&... values) {
    SQLite::Statement& statement = statements_.try_emplace(text, *this, text).first->second;
    statement.tryReset();
    [[maybe_unused]] int index = 0;
    (Bind(statement, ++index, values), ...);
    return statement;
  }

  // Gives the number of rows changed.
  template <typename... Values>
  int Run(const std::string& text, const Values&... values) {
    return Query(text, values...).exec();
  }

  // The first value of the first row, or 0.
  template <typename... Values>
  int64_t Scalar(const std::string& text, const Values&... values) {
    SQLite::Statement& row = Query(text, values...);
    const int64_t value = row.executeStep() ? row.getColumn(0).getInt64() : 0;
    row.tryReset();
    return value;
  }

  // Runs `body` and commits. A statement with unread rows would hold on to its snapshot.
  void Transact(absl::FunctionRef<void(Sql&)> body) {
    SQLite::Transaction transaction(*this);
    {
      const absl::Cleanup reset = [this] {
        for (auto& [text, statement] : statements_) statement.tryReset();
      };
      body(*this);
    }
    transaction.commit();
  }

 private:
  std::unordered_map<std::string, SQLite::Statement> statements_;
};

inline std::vector<int64_t> Integers(SQLite::Statement& rows) {
  std::vector<int64_t> values;
  while (rows.executeStep()) values.push_back(rows.getColumn(0));
  return values;
}

// Merges a packed message into `message`.
inline absl::Status MergeColumn(const SQLite::Column& column, google::protobuf::Message& message) {
  FRG_ASSIGN_OR_RETURN(const std::string bytes, Unpack(column.getString()));
  return message.MergeFromString(bytes) ? absl::OkStatus()
                                        : absl::DataLossError("a stored record is damaged");
}

}  // namespace frg

// Shorthand for statements with bound values. For the store's own sources; errors are thrown.
#pragma once

#include <SQLiteCpp/Backup.h>
#include <SQLiteCpp/SQLiteCpp.h>
#include <google/protobuf/message.h>

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/status.h"
#include "server/trajectory/frame_codec.h"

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

// Readies a statement for another run.
template <typename... Values>
SQLite::Statement& With(SQLite::Statement& statement, const Values&... values) {
  statement.reset();
  [[maybe_unused]] int index = 0;
  (Bind(statement, ++index, values), ...);
  return statement;
}

template <typename... Values>
SQLite::Statement Query(SQLite::Database& db, const std::string& sql, const Values&... values) {
  SQLite::Statement statement(db, sql);
  With(statement, values...);
  return statement;
}

// The first value of the first row, or 0.
template <typename... Values>
int64_t Scalar(SQLite::Database& db, const std::string& sql, const Values&... values) {
  SQLite::Statement statement = Query(db, sql, values...);
  return statement.executeStep() ? statement.getColumn(0).getInt64() : 0;
}

inline std::vector<int64_t> Integers(SQLite::Statement rows) {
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

// Helpers for absl::Status.
#pragma once

#include <exception>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define FRG_RETURN_IF_ERROR(expression) \
  if (absl::Status frg_status = (expression); !frg_status.ok()) return frg_status

#define FRG_PASTE_(a, b) a##b
#define FRG_PASTE(a, b) FRG_PASTE_(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define FRG_ASSIGN_OR_RETURN(target, expression)                                      \
  auto FRG_PASTE(frg_or, __LINE__) = (expression);                                    \
  if (!FRG_PASTE(frg_or, __LINE__).ok()) return FRG_PASTE(frg_or, __LINE__).status(); \
  target = *std::move(FRG_PASTE(frg_or, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace frg {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// The same error with `context` before its message.
inline absl::Status Within(const std::string& context, const absl::Status& status) {
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

// Carries a status out of code that cannot return one, such as a parallel loop, up to Guarded.
class StatusError : public std::runtime_error {
 public:
  explicit StatusError(absl::Status status)
      : std::runtime_error(std::string(status.message())), status_(std::move(status)) {}
  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
};

// Throws Invalid(parts...).
template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  throw StatusError(Invalid(parts...));
}

inline void OrThrow(const absl::Status& status) {
  if (!status.ok()) throw StatusError(status);
}

template <typename T>
T OrThrow(absl::StatusOr<T> value) {
  OrThrow(value.status());
  return *std::move(value);
}

// The exception boundary: runs `body`, which returns Status or StatusOr.
template <typename Body>
auto Guarded(const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const StatusError& error) {
    return error.status();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace frg

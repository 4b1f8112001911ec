#include "client/text_lines.h"

#include <boost/locale/utf.hpp>

#include "common/status.h"

namespace frg {

absl::StatusOr<bool> TextLines::Next() {
  // A whole sheet of 2^20 rows or 2^14 columns fits, even if it was saved with all its empty cells.
  constexpr int kMaxLines = 1'100'000;
  constexpr size_t kMaxLineBytes = 20'000;
  text_.clear();
  if (in_.peek() == EOF) return false;
  if (++number_ > kMaxLines) return Invalid("there are more than ", kMaxLines, " lines");
  int c = 0;
  while ((c = in_.get()) != EOF && c != '\n' && c != '\r') {
    if (c == 0)
      return Invalid("this is UTF-16 or a workbook, not plain text; save it as CSV (UTF-8)");
    if (text_.size() == kMaxLineBytes) {
      return Invalid("line ", number_, " is longer than ", kMaxLineBytes, " bytes");
    }
    text_.push_back(static_cast<char>(c));
  }
  if (c == '\r' && in_.peek() == '\n') in_.ignore();
  return true;
}

absl::Status TextLines::Blame(const absl::Status& error) const {
  return Within(absl::StrCat("line ", number_),
                IsUtf8()
                    ? error
                    : Invalid("this is Windows-1252 or a like encoding; save it as CSV (UTF-8)"));
}

bool TextLines::IsUtf8() const {
  namespace utf = boost::locale::utf;
  for (auto at = text_.begin(); at != text_.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, text_.end()))) return false;
  }
  return true;
}

}  // namespace frg

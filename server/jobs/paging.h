#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "common/messages.h"
#include "common/status.h"
#include "server/jobs/names.h"

namespace frg {

// A page's token is the id of the row before it.
struct PageRange {
  // Takes the rows of a query for one more than `size`, and says whether there is a next page.
  template <typename Row>
  bool Trim(std::vector<Row>& rows) const {
    if (std::ssize(rows) <= size) return false;
    rows.pop_back();
    return true;
  }

  int size;
  std::optional<int64_t> after;
};

inline absl::StatusOr<PageRange> ParsePage(const pb::Page& page) {
  if (page.page_size() < 0) return Invalid("page_size is ", page.page_size(), ", but must be >= 0");
  const PageRange range{page.page_size() == 0 ? 50 : std::min(page.page_size(), 1000),
                        FlowNumber(page.page_token())};
  if (!page.page_token().empty() && !range.after) {
    return Invalid("page_token must be the next_page_token of an earlier page");
  }
  return range;
}

}  // namespace frg

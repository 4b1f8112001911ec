// One HTML page that needs no other file. All text is escaped.
#pragma once

#include <string>
#include <vector>

namespace frg::plot {

class Page {
 public:
  explicit Page(const std::string& title);

  void Heading(const std::string& text);
  void Paragraph(const std::string& text);
  void List(const std::vector<std::string>& items);
  // The first row is the heading.
  void Grid(const std::vector<std::vector<std::string>>& rows);
  void Picture(const std::string& png, const std::string& description);

  std::string Html() const { return html_ + "</body>\n</html>\n"; }

 private:
  std::string html_;
};

}  // namespace frg::plot

#include "client/plot/page.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace frg::plot {
namespace {

constexpr const char* kPageHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 16px/1.5 sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; }
img { display: block; max-width: 100%; max-height: 24rem; }
table { border-collapse: collapse; margin: 1rem 0; }
th, td { padding: 0.2rem 0.8rem; text-align: right; border-bottom: 1px solid #ccc; }
</style>
)";

std::string Escaped(const std::string& text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string Element(const std::string& tag, const std::string& text) {
  return absl::StrCat("<", tag, ">", Escaped(text), "</", tag, ">\n");
}

}  // namespace

Page::Page(const std::string& title)
    : html_(absl::StrCat(kPageHead, Element("title", title), "</head>\n<body>\n",
                         Element("h1", title))) {}

void Page::Heading(const std::string& text) { html_ += Element("h2", text); }

void Page::Paragraph(const std::string& text) { html_ += Element("p", text); }

void Page::List(const std::vector<std::string>& items) {
  html_ += "<ul>\n";
  for (const std::string& item : items) html_ += Element("li", item);
  html_ += "</ul>\n";
}

void Page::Grid(const std::vector<std::vector<std::string>>& rows) {
  html_ += "<table>\n";
  for (const std::vector<std::string>& row : rows) {
    html_ += "<tr>\n";
    for (const std::string& cell : row) html_ += Element(&row == &rows.front() ? "th" : "td", cell);
    html_ += "</tr>\n";
  }
  html_ += "</table>\n";
}

void Page::Picture(const std::string& png, const std::string& description) {
  absl::StrAppend(&html_, "<img alt=\"", Escaped(description), "\" src=\"data:image/png;base64,",
                  absl::Base64Escape(png), "\">\n");
}

}  // namespace frg::plot

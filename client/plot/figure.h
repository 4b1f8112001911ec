// A figure is one gnuplot script: named data tables, then the commands for a row of panels.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

namespace frg::plot {

enum class Format { kText, kPng, kSvg, kPdf };

// By the extension. No path means text for the terminal.
Format FormatOf(const std::filesystem::path& path);

// A gnuplot string in which nothing is a quote, a command or a macro.
std::string Quoted(const std::string& text);
// The same, for a title or label that is shown letter for letter, without markup.
std::string Verbatim(const std::string& text);
// Our own text with its markup, and then someone else's, which is shown letter for letter.
std::string Marked(const std::string& ours, const std::string& theirs);

inline constexpr double kInchesPerLetter = 0.07;

// In inches.
struct Layout {
  int panels = 1;
  double width = 3.8;  // of one panel's frame
  double height = 2.7;
  double gap = 0.95;    // between frames
  double right = 0.25;  // beside the last frame
};

using Rows = std::vector<std::vector<double>>;

class Figure {
 public:
  explicit Figure(Format format, bool titles = true) : format_(format), titles_(titles) {}

  Format format() const { return format_; }
  bool text() const { return format_ == Format::kText; }

  void Arrange(const Layout& layout) { layout_ = layout; }

  // Adds a table, and returns its name in the script. An empty row breaks a line.
  std::string Data(const std::string& name, const std::string& columns, const Rows& rows);

  // Adds a command. Text from outside must go through Quoted or Verbatim.
  template <typename... Parts>
  void Add(const Parts&... parts) {
    absl::StrAppend(&commands_, parts..., "\n");
  }

  // Takes two results of Quoted or Verbatim.
  void Labels(const std::string& x, const std::string& y);
  void Range(const std::string& axis, double low, double high);
  // Over the whole decades around positive `low` and `high`.
  void LogRange(const std::string& axis, double low, double high);
  void KeyBeside();

  // Draws the next panel and resets all settings. The title is plain text, and long lines break
  // after a comma. Several panels get the letters (a), (b) and so on.
  void Panel(const std::string& title, const std::vector<std::string>& curves);

  // It writes the picture to standard output.
  std::string Script() const;

 private:
  double Width() const;
  double Height() const;
  std::string Terminal() const;

  Format format_;
  bool titles_;
  Layout layout_;
  int tables_ = 0;
  int panels_ = 0;
  int title_lines_ = 2;  // the most of any panel
  std::string data_, commands_;
};

}  // namespace frg::plot

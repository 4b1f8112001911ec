#include "client/plot/figure.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/numbers.h"
#include "common/status.h"

namespace frg::plot {
namespace {

// In inches.
constexpr double kLeftMargin = 0.85;
constexpr double kBottomMargin = 0.55;
constexpr double kTopMargin = 0.15;
constexpr double kTitleLineHeight = 0.16;
constexpr double kTitleMargin = 0.08;
constexpr double kLetterHeight = 0.12;
constexpr double kLetterIndent = 0.62;  // to the left of a frame

constexpr int kTextLines = 32;  // of one panel

constexpr const char* kDefaults =
    "reset\nset format '%h'\nset tics out nomirror scale 0.6\nset key Left reverse samplen 2 "
    "spacing 1.2\n";

int TextColumns() {
  winsize window{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0
             ? std::clamp(window.ws_col - 1, 60, 120)
             : 79;
}

std::string Wrapped(const std::string& text, int columns) {
  const auto starts_letter = [](char c) { return (c & 0xC0) != 0x80; };
  std::vector<std::string> lines;
  for (const absl::string_view given : absl::StrSplit(text, '\n')) {
    const size_t first = lines.size();
    for (const absl::string_view part : absl::StrSplit(given, ", ")) {
      if (lines.size() == first) {
        lines.emplace_back(part);
      } else if (std::ranges::count_if(absl::StrCat(lines.back(), ", ", part), starts_letter) >
                 columns) {
        lines.back() += ",";
        lines.emplace_back(part);
      } else {
        absl::StrAppend(&lines.back(), ", ", part);
      }
    }
  }
  return absl::StrJoin(lines, "\n");
}

}  // namespace

Format FormatOf(const std::filesystem::path& path) {
  if (path.empty()) return Format::kText;
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension == ".png") return Format::kPng;
  if (extension == ".svg") return Format::kSvg;
  if (extension == ".pdf") return Format::kPdf;
  throw StatusError(Invalid(path.string(), " must end in .png, .svg or .pdf"));
}

std::string Quoted(const std::string& text) {
  std::string quoted = "\"";
  bool escaped = false;
  for (const char c : text) {
    // gnuplot reads octal escapes after it has expanded commands and macros. Version 6 reads three
    // digits, but 5.4 would take a fourth, so a digit that follows an escape is escaped too.
    escaped = absl::ascii_iscntrl(c) || std::string_view("\"'`@\\#").find(c) != std::string::npos ||
              (escaped && absl::ascii_isdigit(c));
    quoted += escaped ? absl::StrFormat("\\%03o", c) : std::string(1, c);
  }
  return quoted + "\"";
}

std::string Verbatim(const std::string& text) { return Quoted(text) + " noenhanced"; }

std::string Marked(const std::string& ours, const std::string& theirs) {
  const bool looks_like_markup = theirs.find_first_of("^_@&~{}\\") != std::string::npos;
  return looks_like_markup ? Verbatim(ours + theirs) : Quoted(ours + theirs);
}

std::string Figure::Data(const std::string& name, const std::string& columns, const Rows& rows) {
  const auto digits = [](std::string* out, double value) {
    *out += std::isnan(value) ? "NaN" : Shortest(RoundToDigits(value, 9));
  };
  std::string block = absl::StrCat("$", name, ++tables_);
  absl::StrAppend(&data_, "# ", columns, "\n", block, " << END\n");
  for (const std::vector<double>& row : rows) {
    absl::StrAppend(&data_, absl::StrJoin(row, " ", digits), "\n");
  }
  data_ += "END\n\n";
  return block;
}

void Figure::Labels(const std::string& x, const std::string& y) {
  // Lines of text lie further apart in an SVG.
  Add("set xlabel ", x, format_ == Format::kSvg ? " offset 0, 0.7" : "");
  // Text cannot be turned, so there the label goes above the axis.
  if (text()) return Add("set label ", y, " at graph 0, 1 offset -3, 1");
  Add("set ylabel ", y, " offset -0.3, 0");
}

void Figure::Range(const std::string& axis, double low, double high) {
  Add("set ", axis, "range [", Shortest(low), ":", Shortest(high), "]");
  if (axis != "x") return;
  // gnuplot's own choice of up to ten tics makes the numbers collide.
  const double least = (high - low) / 6;
  const double decade = std::pow(10, std::floor(std::log10(least)));
  for (const int factor : {1, 2, 5, 10}) {
    if (factor * decade >= least) return Add("set xtics ", factor * decade);
  }
}

void Figure::LogRange(const std::string& axis, double low, double high) {
  const double first = std::floor(std::log10(low) + 1e-9);
  const double last = std::max(first + 1, std::ceil(std::log10(high)));
  Add("set ", axis, "range [1e", first, ":1e", last, "]");
  Add("set logscale ", axis);
  Add("set format ", axis, text() ? " '%g'" : " '10^{%T}'");
}

void Figure::KeyBeside() { Add(text() ? "set key below" : "set key at graph 1.02, 1 left top"); }

void Figure::Panel(const std::string& title, const std::vector<std::string>& curves) {
  if (titles_) {
    // Several panels have their letters beside the titles.
    const double inches = std::max(layout_.width, 2.5) + (layout_.panels > 1 ? 0.1 : 0.6);
    const int columns = static_cast<int>(inches / kInchesPerLetter);
    const std::string lines = Wrapped(title, text() ? TextColumns() - 12 : columns);
    title_lines_ = std::max(title_lines_, 1 + static_cast<int>(std::ranges::count(lines, '\n')));
    // In a terminal the line below the title holds the label of the y axis.
    Add("set title ", text() ? Verbatim(lines + "\n ") : Verbatim(lines) + " offset 0, -0.4");
  }
  if (!text()) {
    const double left = kLeftMargin + panels_ * (layout_.width + layout_.gap);
    if (layout_.panels > 1) {
      Add("set label '{/:Bold (", std::string(1, static_cast<char>('a' + panels_)),
          ")}' at screen ", (left - kLetterIndent) / Width(), ", ",
          kBottomMargin + layout_.height + kLetterHeight, " / height");
    }
    ++panels_;
    Add("set lmargin at screen ", left / Width(), "; set rmargin at screen ",
        (left + layout_.width) / Width());
    Add("set bmargin at screen ", kBottomMargin, " / height; set tmargin at screen ",
        kBottomMargin + layout_.height, " / height");
  } else {
    const double share = 1.0 / layout_.panels;
    Add("set size 1, ", share, "; set origin 0, ", 1 - ++panels_ * share, "; set tics scale 0");
  }
  Add("plot ", absl::StrJoin(curves, ", \\\n     "));
  if (panels_ < layout_.panels) Add("\n", kDefaults);
}

double Figure::Width() const {
  return kLeftMargin + layout_.panels * (layout_.width + layout_.gap) - layout_.gap + layout_.right;
}

double Figure::Height() const {
  const double letters = layout_.panels > 1 ? kLetterHeight : 0;
  const double title = kTitleMargin + title_lines_ * kTitleLineHeight;
  return kBottomMargin + layout_.height + kTopMargin + (titles_ ? title : letters);
}

// The scales give all formats the same look.
std::string Figure::Terminal() const {
  switch (format_) {
    case Format::kPng:
      return absl::StrFormat(
          "pngcairo size %.0f, %.0f font 'Sans,9' fontscale 2 linewidth 2 pointscale 2",
          192 * Width(), 192 * Height());
    case Format::kSvg:
      return absl::StrFormat("svg size %.0f, %.0f font 'sans-serif,12' background 'white'",
                             96 * Width(), 96 * Height());
    case Format::kPdf:
      return absl::StrFormat(
          "pdfcairo size %.2f, %.2f font 'Sans,9' fontscale 0.75 linewidth 1.5 pointscale 0.75",
          Width(), Height());
    case Format::kText:
      break;
  }
  return absl::StrCat("dumb nofeed size ", TextColumns(), ", ", kTextLines * layout_.panels);
}

std::string Figure::Script() const {
  return absl::StrCat(
      "# Made by frgctl. To draw it: gnuplot THIS_FILE > PICTURE\nset encoding utf8\n",
      "set terminal ", Terminal(),
      text() ? "" : absl::StrFormat("\nset minussign\nheight = %.3f  # inches", Height()), "\n\n",
      data_, "set multiplot\n", kDefaults, commands_, "unset multiplot\n");
}

}  // namespace frg::plot

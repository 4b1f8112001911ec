#include <fstream>

#include "absl/strings/str_replace.h"
#include "client/files/array_file.h"
#include "client/report.h"
#include "common/status.h"

namespace frg {
namespace {

class CsvFile final : public ArrayFile {
 public:
  explicit CsvFile(const std::filesystem::path& path) : ArrayFile(path), out_(file().partial()) {}

 private:
  void Begin(const pb::DataPart& header) override {
    if (!header.has_flow() || header.flow().imported()) {
      Refuse("only computed flows have observables for a .csv file; use .npy or .h5");
    }
    WriteRows();
    flow_ = header.flow();
    flow_.clear_requested();  // all flows then have the same columns
  }

  void Small(const pb::ArrayChunk& array) override { columns_.push_back(array); }

  void Close() override {
    WriteRows();
    out_.close();
    if (!out_) throw StatusError(file().WriteError());
  }

  void WriteRows() {
    if (columns_.empty()) return;
    Table::Row heading = {"id"};
    Table::Row start = {1.0 * flow_.id()};
    for (const auto& [name, cell] : Coordinates(flow_)) {
      heading.emplace_back(name);
      start.push_back(cell);
    }
    for (const pb::ArrayChunk& column : columns_) {
      const std::string& name = column.name();
      heading.emplace_back(name == "times"    ? "l"
                           : name == "scales" ? "scale"
                                              : absl::StrReplaceAll(name, {{"/", "_"}}));
    }
    if (out_.tellp() == 0) Table::PrintCsvRow(heading, out_);
    for (int i = 0; i < columns_.front().values_size(); ++i) {
      Table::Row row = start;
      for (const pb::ArrayChunk& column : columns_) row.emplace_back(column.values(i));
      Table::PrintCsvRow(row, out_);
    }
    columns_.clear();
  }

  std::ofstream out_;
  pb::Flow flow_;
  std::vector<pb::ArrayChunk> columns_;
};

}  // namespace

std::unique_ptr<ArrayFile> NewCsvFile(const std::filesystem::path& path) {
  return std::make_unique<CsvFile>(path);
}

}  // namespace frg

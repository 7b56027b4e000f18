// A frame's results as text. docs/results.md gives both formats.
#pragma once

#include <string>

#include "gst/results/kind.h"

namespace keen {

struct ReportedFrame {
  GstBuffer* buffer;  ///< null for records that came as an event
  std::vector<NamedRecord> records;
  uint64_t number;
  int width, height;
  std::string time;  ///< empty unless the source is live
  std::string lot;
};

std::string json_line(const ReportedFrame& frame);

/// An analyser's totals, as a line of their own.
std::string json_totals(const NamedRecord& totals);

/// The columns of one CSV file.
class CsvLayout {
 public:
  /// Those of a new file.
  CsvLayout();
  /// Those of a file that starts with this line, which a spreadsheet may have saved. Nothing if it is no
  /// header.
  static std::optional<CsvLayout> of_header(std::string_view line);

  std::string header() const;
  /// A row for each finding, and one for a record that did not pass and has none.
  std::string rows(const ReportedFrame& frame);
  /// A column that this layout lacks, and that a row has had a value for; empty if there is none.
  const std::string& missed_column() const { return missed_; }

 private:
  std::vector<std::string> columns_, lacking_;
  char separator_ = ',';
  std::string line_end_ = "\n", missed_;
};

}  // namespace keen

// The one reader of typed or saved tables of numbers: lattices and convolution kernels.
#pragma once

#include <string_view>
#include <vector>

namespace keen {

struct NumberTable {
  int columns = 0, rows = 0;
  std::vector<double> values;  ///< row by row

  double at(int column, int row) const { return values[static_cast<size_t>(row) * columns + column]; }
  bool operator==(const NumberTable&) const = default;
};

/// Spaces, tabs or commas separate numbers; semicolons, line breaks or brackets separate rows. In text of
/// several lines that has no other separator, semicolons separate numbers, as spreadsheets write them. A
/// number may be a fraction ("1/16") or quoted, and "#" starts a comment. The text is UTF-8, with or without
/// a BOM. Throws for ragged, ambiguous or non-finite input; the message starts with `what` and names the row.
NumberTable parse_number_table(std::string_view text, std::string_view what);

}  // namespace keen

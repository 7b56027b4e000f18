#include "common/number_table.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "common/error.h"

namespace keen {
namespace {

using Strings = std::vector<std::string>;
constexpr std::string_view kBlank = " \t";

bool has_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

std::string trimmed(std::string_view text, std::string_view characters = kBlank) {
  const size_t first = text.find_first_not_of(characters);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(characters) - first + 1));
}

Strings split(std::string_view text, std::string_view separators) {
  Strings parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(trimmed(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

/// The parts that hold more than separators.
Strings filled_parts(std::string_view text, std::string_view separators) {
  Strings parts = split(text, separators);
  std::erase_if(parts, [](const std::string& part) { return trimmed(part, " \t,;").empty(); });
  return parts;
}

/// Undoes what editors and spreadsheets do to text, and drops comments.
std::string plain_text(std::string_view saved) {
  constexpr std::pair<std::string_view, std::string_view> kSubstitutes[] = {{"\xEF\xBB\xBF", ""},
                                                                            {"\xC2\xA0", " "},
                                                                            {"\xE2\x88\x92", "-"},
                                                                            {"\r", "\n"},
                                                                            {"\"", ""},
                                                                            {"\x1A", ""},
                                                                            {"(", "["},
                                                                            {"{", "["},
                                                                            {")", "]"},
                                                                            {"}", "]"}};
  std::string text;
  for (std::string_view rest = saved; !rest.empty();) {
    const auto* match = std::find_if(std::begin(kSubstitutes), std::end(kSubstitutes),
                                     [&](const auto& pair) { return rest.starts_with(pair.first); });
    if (rest[0] == '#' || (text.empty() && rest.starts_with("sep="))) {
      rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
    } else if (match != std::end(kSubstitutes)) {
      text += match->second;
      rest.remove_prefix(match->first.size());
    } else {
      text += rest[0];
      rest.remove_prefix(1);
    }
  }
  return text;
}

Strings rows_of(std::string text, std::string_view what) {
  const auto opened = std::count(text.begin(), text.end(), '[');
  if (opened != std::count(text.begin(), text.end(), ']')) {
    throw Error(Fault::settings, what, ": the brackets do not pair up");
  }
  // Or "(1)", as accountants write -1, would be taken for a row.
  int depth = 0;
  for (size_t i = 0; i < text.size() && opened > 0; ++i) {
    depth += (text[i] == '[') - (text[i] == ']');
    if (depth <= 0 && text[i] >= '0' && text[i] <= '9') {
      throw Error(Fault::settings, what, ", row ", 1 + std::count(text.data(), text.data() + i, '\n'),
                  ": some numbers are in brackets and some are not; write negatives with a minus sign");
    }
  }
  // NumPy wraps long bracketed rows over lines.
  if (opened > 1) std::replace(text.begin(), text.end(), '\n', ' ');
  Strings lines = filled_parts(text, "\n[]");
  const auto semicolons_part_numbers = [](const std::string& line) {
    const Strings cells = split(line, ";");
    return std::none_of(cells.begin(), cells.end(), [](const auto& cell) { return has_any(cell, kBlank); }) &&
           filled_parts(line, ";").size() > 1;
  };
  if (lines.size() > 1 && std::any_of(lines.begin(), lines.end(), semicolons_part_numbers)) return lines;
  return filled_parts(text, "\n[];");
}

std::optional<double> decimal(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec == std::errc::invalid_argument || result.ptr != text.data() + text.size()) return {};
  return result.ec == std::errc{} ? value : HUGE_VAL;
}

double number_of(std::string_view word, const std::string& place) {
  const size_t slash = word.find('/');
  const auto top = decimal(word.substr(0, slash));
  const auto bottom = slash == std::string_view::npos ? 1.0 : decimal(word.substr(slash + 1));
  const std::string_view shown = word.substr(0, 40);
  if (!top || !bottom) throw Error(Fault::settings, place, ": \"", shown, "\" is not a number");
  if (*bottom == 0 || !std::isfinite(*bottom) || !std::isfinite(*top / *bottom)) {
    throw Error(Fault::settings, place, ": \"", shown, "\" is not a finite number");
  }
  return *top / *bottom;
}

std::vector<double> numbers_of(const std::string& line, const std::string& place) {
  const std::string row = trimmed(line, " \t,;");
  const Strings words = filled_parts(row, " \t;");
  for (const std::string& word : words) {
    if (words.size() > 1 && has_any(trimmed(word, ","), ",")) {
      throw Error(Fault::settings, place, ": \"", word.substr(0, 40),
                  "\" is ambiguous; write decimals with a point, and use one kind of separator");
    }
  }
  std::vector<double> numbers;
  for (const std::string& cell : split(row, ",;")) {
    if (cell.empty()) throw Error(Fault::settings, place, ": a value is missing between two separators");
    for (const std::string& word : filled_parts(cell, kBlank)) numbers.push_back(number_of(word, place));
  }
  return numbers;
}

}  // namespace

NumberTable parse_number_table(std::string_view text, std::string_view what) {
  NumberTable table;
  for (const std::string& row : rows_of(plain_text(text), what)) {
    const std::string place = text_of(what, ", row ", ++table.rows);
    const std::vector<double> numbers = numbers_of(row, place);
    if (table.rows == 1) table.columns = static_cast<int>(numbers.size());
    if (static_cast<int>(numbers.size()) != table.columns) {
      throw Error(Fault::settings, place, ": has ", numbers.size(),
                  numbers.size() == 1 ? " value" : " values", ", but row 1 has ", table.columns);
    }
    table.values.insert(table.values.end(), numbers.begin(), numbers.end());
  }
  return table;
}

}  // namespace keen

#include "arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <optional>
#include <set>

namespace cli {

namespace {

std::string_view trim(std::string_view text, std::string_view unwanted = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

template <class T>
std::optional<T> parse_whole(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return {};
  return value;
}

std::optional<cw::Scalar> parse_number(std::string_view text) {
  text = trim(text);
  if (text == "True" || text == "False") return text == "True";
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto value = parse_whole<std::int64_t>(text)) return *value;
  if (const auto value = parse_whole<std::uint64_t>(text)) return *value;
  const auto value = parse_whole<double>(text);
  if (!value) return {};
  const bool is_integer = text.find_first_not_of("-0123456789") == std::string_view::npos;
  return is_integer ? cw::Scalar::huge_integer(*value) : cw::Scalar(*value);
}

/// As Python writes it: "2j", "1-2j" or "(1-2j)".
std::optional<cw::Scalar> parse_complex(std::string_view text) {
  text = trim(text, " ()");
  if (!text.ends_with('j')) return {};
  text.remove_suffix(1);
  for (std::size_t start = 0; start < text.size(); ++start) {
    if (start != 0 && text[start] != '+' && text[start] != '-') continue;
    const auto real = parse_number(start == 0 ? "0" : text.substr(0, start));
    const auto imag = parse_number(text.substr(start));
    if (real && imag) return cw::Scalar::complex(real->as<double>(), imag->as<double>());
  }
  return {};
}

bool in_name(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c > 127; }

bool is_name(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, in_name);
}

/// Empty for a path.
std::optional<cw::Scalar> parse_value(std::string_view name, const std::string& text) {
  auto number = parse_number(text);
  if (!number) number = parse_complex(text);
  std::error_code ignored;
  const bool exists = std::filesystem::exists(text, ignored);
  if (number && exists) {
    throw UsageError(fmt::format(
        "{0}={1} is both a number and a path; write {0}=./{1} for the path, or the number in the "
        "expression",
        name, text));
  }
  if (number) return *number;
  if (!exists && text.find_first_not_of("+-0123456789.,_' eE%") == std::string::npos) {
    throw UsageError(fmt::format(
        "{}={} is neither a path that exists nor a number that fits float64, such as 1234.5", name,
        text));
  }
  return {};
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = text.find(separator, start);
    parts.push_back(trim(text.substr(start, end - start)));
  }
  return parts;
}

std::optional<cw::Index> parse_index(std::string_view text) {
  if (text == "...") return cw::ellipsis;
  std::vector<std::optional<std::int64_t>> numbers;
  for (const std::string_view part : split(text, ':')) {
    numbers.push_back(parse_whole<std::int64_t>(part));
    if (!numbers.back() && !part.empty()) return {};
  }
  if (text.empty() || numbers.size() > 3) return {};
  if (numbers.size() == 1) return *numbers[0];
  numbers.resize(3);
  return cw::Slice{numbers[0], numbers[1], numbers[2].value_or(1)};
}

}  // namespace

int parse_int(std::string_view text) {
  const auto value = parse_whole<int>(trim(text));
  if (!value) throw UsageError(fmt::format("'{}' is not a whole number of at most 9 digits", text));
  return *value;
}

cw::Shape parse_shape(std::string_view text) {
  // Brackets are allowed, so that a shape can be pasted from `info` or from Python.
  std::vector<std::string_view> items = split(trim(text, " ()[]"), ',');
  if (items.back().empty()) items.pop_back();
  cw::Shape shape;
  for (const std::string_view item : items) {
    const auto extent = parse_whole<std::int64_t>(item);
    if (!extent || *extent < 1) {
      throw UsageError(
          fmt::format("'{}' is not a list of positive integers, such as 64,256,256", text));
    }
    shape.push_back(*extent);
  }
  return shape;
}

cw::Key parse_key(std::string_view text) {
  std::vector<std::string_view> items = split(trim(text, " ()[]"), ',');
  if (items.size() > 1 && items.back().empty()) items.pop_back();
  cw::Key key;
  for (const std::string_view item : items) {
    const auto index = parse_index(item);
    if (!index) {
      throw UsageError(
          fmt::format("'{}' is not a list of integers and slices, such as 0,10:20,:", text));
    }
    key.push_back(*index);
  }
  return key;
}

Range parse_range(std::string_view text) {
  std::vector<double> ends;
  for (const std::string_view part : split(trim(text, " ()[]"), ',')) {
    const auto number = parse_number(part);
    ends.push_back(number ? number->as<double>() : NAN);
  }
  if (ends.size() != 2 || !std::isfinite(ends[0]) || !std::isfinite(ends[1]) ||
      ends[0] >= ends[1]) {
    throw UsageError(fmt::format("'{}' is not a number and a greater one, such as -1.5,2", text));
  }
  return {ends[0], ends[1]};
}

bool is_pattern(std::string_view text) {
  const bool is_web = text.find("http://") != std::string_view::npos ||
                      text.find("https://") != std::string_view::npos;
  const std::size_t last = text.find_last_of("*?[");
  if (is_web || last == std::string_view::npos) return false;
  std::error_code ignored;
  return !std::filesystem::exists(text.substr(0, text.find('/', last)), ignored);
}

double parse_tolerance(std::string_view text) {
  const auto number = parse_number(text);
  const double value = number ? number->as<double>() : NAN;
  if (!std::isfinite(value) || value < 0) {
    throw UsageError(fmt::format("'{}' is not a number from 0 up, such as 1e-6", text));
  }
  return value;
}

std::vector<std::string> parse_names(std::string_view text) {
  std::vector<std::string_view> items = split(text, ',');
  if (items.size() > 1 && items.back().empty()) items.pop_back();
  if (std::ranges::count(items, "") != 0) {
    throw UsageError(fmt::format("'{}' is not a list of names, such as lat,lon", text));
  }
  return {items.begin(), items.end()};
}

OperandWords parse_operands(const std::vector<std::string>& words) {
  OperandWords parsed;
  std::set<std::string> names;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    if (equals == std::string::npos || equals + 1 == word.size() || !is_name(name)) {
      // The pieces of an unquoted expression, such as "+", "*" or "1.5", are no sources.
      std::error_code ignored;
      const bool is_far = word.find("://") != std::string::npos;
      const bool is_path =
          std::ranges::any_of(word, [](unsigned char c) { return std::isalpha(c) != 0; }) &&
          word.find_first_of("./") != std::string::npos;
      if (!is_far && !is_path && !std::filesystem::exists(word, ignored)) {
        throw UsageError(
            fmt::format("'{}' is not name=path, name=number or a dataset; an expression with "
                        "spaces needs quotes",
                        word));
      }
      parsed.sources.push_back(word);
      continue;
    }
    if (!names.insert(name).second) {
      throw UsageError(fmt::format("the operand '{}' is given twice", name));
    }
    const std::string text = word.substr(equals + 1);
    if (const std::optional<cw::Scalar> number = parse_value(name, text)) {
      parsed.numbers.emplace(name, *number);
    } else {
      parsed.arrays.emplace_back(name, text);
    }
  }
  return parsed;
}

bool mentions(std::string_view expression, std::string_view name) {
  for (std::size_t at = expression.find(name); at != std::string_view::npos;
       at = expression.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || !in_name(expression[at - 1])) &&
        (end == expression.size() || !in_name(expression[end])))
      return true;
  }
  return false;
}

}  // namespace cli

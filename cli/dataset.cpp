#include "dataset.hpp"

#include <cstdio>

#include "chunkwise/dataset.hpp"
#include "terminal.hpp"

namespace cli {

namespace {

std::vector<cw::OpenedArray> opened_arrays(const Request& request, const cw::Operands& operands) {
  std::vector<cw::OpenedArray> opened;
  for (const std::string& word : request.operands) {
    const std::size_t equals = word.find('=');
    const std::string path = word.substr(equals + 1);
    if (const cw::Array* array = operands.at(word.substr(0, equals)).array()) {
      opened.push_back({*array, path, {.concat = is_pattern(path) ? request.reading.concat : ""}});
    }
  }
  return opened;
}

void tell(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) {
    std::fprintf(stderr, "chunkwise: %s\n", printable(note).c_str());
  }
}

}  // namespace

void compare_operands(const Request& request, const cw::Operands& operands,
                      const cw::Array& result) {
  tell(cw::compare_coordinates(result, opened_arrays(request, operands)));
}

void save_result(const Request& request, const cw::Operands& operands, const cw::Array& result) {
  tell(cw::save_with_coordinates(result, opened_arrays(request, operands), request.output,
                                 request.save));
}

}  // namespace cli

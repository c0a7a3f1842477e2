#include "dataset.hpp"

#include <cstdio>

#include "chunkwise/dataset.hpp"
#include "terminal.hpp"

namespace cli {

void save_result(const Request& request, const cw::Operands& operands, const cw::Array& result) {
  std::vector<cw::OpenedArray> opened;
  for (const std::string& word : request.operands) {
    const std::size_t equals = word.find('=');
    const std::string path = word.substr(equals + 1);
    if (const cw::Array* array = operands.at(word.substr(0, equals)).array()) {
      opened.push_back({*array, path, {.concat = is_pattern(path) ? request.reading.concat : ""}});
    }
  }
  for (const std::string& note :
       cw::save_with_coordinates(result, opened, request.output, request.save)) {
    std::fprintf(stderr, "chunkwise: %s\n", printable(note).c_str());
  }
}

}  // namespace cli

#include "jit/bitcode.hpp"
#include "ops/user/user_functions.hpp"
#include "serial/form.hpp"

namespace chunkwise::internal {

void GraphWriter::write_callback(Callback callback, std::string_view what) {
  if (purpose_ == Purpose::Comparing) return;
  if (callbacks_ == nullptr) {
    fail<TypeError>(
        "this expression {} of this program, which bytes cannot hold; take its callbacks apart, "
        "use a library of bitcode, or compute it first",
        what);
  }
  out_.put(callbacks_->size());
  callbacks_->push_back(std::move(callback));
}

void GraphWriter::write_code(const UserCode& code) {
  if (!introduce(&code)) return;
  out_.put(code.bitcode != nullptr);
  if (!code.bitcode) {
    write_callback(code.loop, "calls a udf");
    return;
  }
  out_.put(code.symbol);
  if (introduce(code.bitcode.get())) out_.put(code.bitcode->original);
}

std::shared_ptr<const UserCode> GraphReader::read_code() {
  return recall<std::shared_ptr<const UserCode>>([&] {
    auto code = std::make_shared<UserCode>();
    if (!in_.take<bool>()) {
      code->loop = read_callback<ElementLoop>();
      return code;
    }
    code->symbol = in_.take<std::string>();
    code->bitcode = recall<std::shared_ptr<const Bitcode>>(
        [&] { return read_bitcode(in_.take<std::string>()); });
    return code;
  });
}

void GraphWriter::write_block_function(const BlockFunction& function) {
  const LibraryCall* call = library_call_of(function);
  out_.put(call != nullptr);
  if (call == nullptr) {
    write_callback(function, "calls a block function");
    return;
  }
  write_code(call->code);
  out_.put(call->name, call->params.size());
  for (const auto& [key, value] : call->params) out_.put(key, value.cast(value.dtype()));
}

BlockFunction GraphReader::read_block_function() {
  if (!in_.take<bool>()) return read_callback<BlockFunction>();
  const std::shared_ptr<const UserCode> code = read_code();
  const auto name = in_.take<std::string>();
  std::map<std::string, Scalar> params;
  for (std::size_t left = in_.take_length(); left > 0; --left) {
    const auto key = in_.take<std::string>();
    params[key] = in_.take<Scalar>();
  }
  return c_block_function(name, *code, params);
}

}  // namespace chunkwise::internal

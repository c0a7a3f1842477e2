#include <algorithm>
#include <new>

#include "base/packing.hpp"
#include "cluster/collective/exchange/exchange.hpp"

// A server reads piece after piece, and sends each rank its share: the piece's place, and the
// values for each buffer that reaches into it. After a failure it sends the place alone.

namespace chunkwise::internal::inline collective {

namespace {

class ReadExchange : Exchange {
 public:
  ReadExchange(const Station& station, const std::vector<ReadArray>& arrays)
      : Exchange(station, arrays, Traffic::Read), arrays_(arrays) {}

  RankFailure run() {
    Mailbox::Patience patience(mailbox_);
    while (outstanding_ > 0 || walk_.current()) {
      bool progressed = false;
      while (take_share()) progressed = true;
      progressed |= serve_piece();
      patience.after_round(progressed);
    }
    mailbox_.flush();
    return failure_;
  }

 private:
  [[nodiscard]] Packet load(const ReadArray& array, const Box& box) const {
    const DType dtype = array.held.dtype;
    Key key;
    for (int axis = 0; axis < box.shape.size(); ++axis) {
      key.emplace_back(Slice{box.start[axis], box.start[axis] + box.shape[axis]});
    }
    Packet values = station_.pool.take(static_cast<std::size_t>(byte_size(box.shape, dtype)));
    array.source.value()[key].astype(dtype).read_into(values.data.get());
    return values;
  }

  bool serve_piece() {
    const auto unsent = static_cast<std::int64_t>(mailbox_.unsent_bytes());
    const std::optional<Piece>& piece = walk_.current();
    if (!piece || unsent > station_.budget.unsent) return false;
    const ArrayCut& cut = cuts_[piece->array];
    const Box box = cut.elements(piece->blocks);
    Packet values;
    attempt("", [&] { values = load(arrays_[piece->array], box); });
    const Strided whole{values.data.get(), dense_strides(box.shape, cut.itemsize)};
    const std::vector<Patch> holders = cut.part->holders(box, Traffic::Read);
    for (auto first = holders.begin(); first != holders.end();) {
      const auto end = std::ranges::upper_bound(holders, first->rank, {}, &Patch::rank);
      if (first->rank == me_) {
        keep_share(piece->array, box, whole, {first, end});
      } else {
        send_share(*piece, box, whole, {first, end});
      }
      first = end;
    }
    walk_.next();
    return true;
  }

  [[nodiscard]] Strided place_of(std::size_t array, const Patch& patch, const Box& local) const {
    return arrays_[array].held.buffers[static_cast<std::size_t>(patch.buffer)].at(local.start);
  }

  void keep_share(std::size_t array, const Box& box, const Strided& whole,
                  std::span<const Patch> patches) {
    for (const Patch& patch : patches) {
      outstanding_ -= patch.count_in(box);
      if (failure_) continue;
      patch.extract(place_of(array, patch, patch.in_buffer(box)), whole, box,
                    cuts_[array].itemsize);
    }
  }

  void send_share(const Piece& piece, const Box& box, const Strided& whole,
                  std::span<const Patch> patches) {
    const std::size_t itemsize = cuts_[piece.array].itemsize;
    const int to = station_.roles.rank_of_compute(patches.front().rank);
    Packet share;
    attempt("", [&] {
      std::int64_t count = 0;
      for (const Patch& patch : patches) count += patch.count_in(box);
      share = station_.pool.take(static_cast<std::size_t>(count) * itemsize);
      std::byte* next = share.data.get();
      for (const Patch& patch : patches) {
        const Coords shape = patch.in_buffer(box).shape;
        patch.extract({next, dense_strides(shape, itemsize)}, whole, box, itemsize);
        next += static_cast<std::size_t>(product(shape)) * itemsize;
      }
    });
    mailbox_.post(to, kPullTag, Packet::copy_of(packed_text(piece.array, piece.blocks, !failure_)));
    if (!failure_) mailbox_.post(to, kValuesTag, share);
  }

  bool take_share() {
    if (outstanding_ == 0) return false;
    const std::optional<Notice> notice = poll_notice();
    if (!notice) return false;
    const std::size_t array = notice->array;
    const std::vector<Patch> patches = settle(array, notice->blocks);
    if (!notice->moves_values) return true;

    const auto allocate = [&](std::size_t size) { return station_.pool.take(size); };
    std::optional<Mailbox::Letter> share;
    for (Mailbox::Patience patience(mailbox_); !share; patience.after_round(share.has_value())) {
      share = mailbox_.poll(notice->server, kValuesTag, allocate);
    }
    attempt("", [&] {
      if (!share->packet) throw std::bad_alloc();
      const Box box = cuts_[array].elements(notice->blocks);
      const std::size_t itemsize = cuts_[array].itemsize;
      std::byte* next = share->packet->data.get();
      for (const Patch& patch : patches) {
        const Box local = patch.in_buffer(box);
        copy_strided(place_of(array, patch, local), {next, dense_strides(local.shape, itemsize)},
                     local.shape, itemsize);
        next += static_cast<std::size_t>(product(local.shape)) * itemsize;
      }
    });
    return true;
  }

  const std::vector<ReadArray>& arrays_;
};

}  // namespace

RankFailure read_arrays(const Station& station, const std::vector<ReadArray>& arrays) {
  return ReadExchange(station, arrays).run();
}

}  // namespace chunkwise::internal::inline collective

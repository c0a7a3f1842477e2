#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/fail.hpp"
#include "store/background.hpp"
#include "store/remote/bucket.hpp"
#include "store/remote/s3_stage.hpp"
#include "store/remote/xml.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::size_t kPartsAtOnce = 4;

class BucketUpload final : public Upload {
 public:
  BucketUpload(BucketPtr bucket, std::string key, Bucket::Condition condition)
      : bucket_(std::move(bucket)),
        key_(std::move(key)),
        condition_(std::move(condition)),
        purpose_{"write", bucket_->describe(key_)} {}
  BucketUpload(const BucketUpload&) = delete;
  BucketUpload& operator=(const BucketUpload&) = delete;
  /// S3 would keep the parts, and charge for them.
  ~BucketUpload() override {
    if (id_.empty()) return;
    clean_up([&] { bucket_->call({.method = "DELETE"}, key_, {{"uploadId", id_}}, purpose_); });
  }

  void append(std::span<const ByteView> parts) override {
    std::size_t total = buffer_.size();
    for (const ByteView part : parts) total += part.size();
    if (buffer_.empty()) buffer_.reserve(std::min(total, room()));
    for (ByteView part : parts) {
      while (!part.empty()) {
        if (buffer_.size() == room()) send_parts();
        const ByteView taken = part.first(std::min(part.size(), room() - buffer_.size()));
        buffer_.insert(buffer_.end(), taken.begin(), taken.end());
        part = part.subspan(taken.size());
      }
    }
  }

  void commit() override {
    if (id_.empty()) {
      bucket_->call_if(condition_, {.method = "PUT", .body = buffer_}, key_, {}, purpose_);
      return;
    }
    send_parts();
    std::string list = "<CompleteMultipartUpload>";
    for (std::size_t i = 0; i < tags_.size(); ++i) {
      list +=
          fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1, tags_[i]);
    }
    list += "</CompleteMultipartUpload>";
    const HttpRequest request{.method = "POST",
                              .body = std::as_bytes(std::span(list)),
                              .result = "CompleteMultipartUploadResult"};
    bucket_->call_if(condition_, request, key_, {{"uploadId", id_}}, purpose_);
    id_.clear();
  }

 private:
  /// It grows, since an upload has at most 10,000 parts.
  [[nodiscard]] std::size_t part_size() const {
    return std::size_t{8 * kMiB} << tags_.size() / 1000;
  }
  [[nodiscard]] std::size_t room() const { return kPartsAtOnce * part_size(); }

  void send_parts() {
    if (id_.empty()) {
      const HttpResponse begun =
          bucket_->call({.method = "POST", .result = "InitiateMultipartUploadResult"}, key_,
                        {{"uploads", ""}}, purpose_);
      id_ = XmlTexts(begun.text()).first("/InitiateMultipartUploadResult/UploadId");
      if (id_.empty()) fail_io("write", purpose_.shown, EPROTO);
    }
    const std::size_t size = part_size();
    const std::size_t first = tags_.size();
    tags_.resize(first + (buffer_.size() + size - 1) / size);
    for_each_concurrently(tags_.size() - first, [&](std::size_t i) {
      const ByteView rest = ByteView(buffer_).subspan(i * size);
      const Bucket::Query query{{"partNumber", std::to_string(first + i + 1)}, {"uploadId", id_}};
      const HttpRequest request{.method = "PUT", .body = rest.first(std::min(size, rest.size()))};
      tags_[first + i] = bucket_->call(request, key_, query, purpose_).header("etag");
    });
    buffer_.clear();
  }

  BucketPtr bucket_;
  std::string key_;
  Bucket::Condition condition_;
  Purpose purpose_;
  Bytes buffer_;
  /// Set while an upload in parts is open.
  std::string id_;
  std::vector<std::string> tags_;
};

}  // namespace

std::unique_ptr<Upload> Bucket::upload(const std::string& key, Condition condition) const {
  return std::make_unique<BucketUpload>(shared_from_this(), key, std::move(condition));
}

}  // namespace chunkwise::internal

#include "compiler_bridge/import/onnx/bulk_data.h"

#include <utility>

#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

#include <array>
#include <optional>

#include "compiler_bridge/import/import.h"

namespace hexlane::onnx_import {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

enum class Holder : uint8_t { kModel, kGraph, kNode, kAttribute, kTensor, kBulk };
enum WireType : uint8_t { kVarint = 0, kEightBytes = 1, kDelimited = 2, kFourBytes = 5 };

constexpr int kWireTypeBits = 3;
constexpr int64_t kLongestVarint = 10;
constexpr int64_t kWindowBytes = 1 << 12;
constexpr int kDeepestHolder = 32;

struct Nesting {
  Holder outer;
  int field;
  Holder inner;
};

constexpr auto kNestings = std::to_array<Nesting>({
    {Holder::kModel, onnx::ModelProto::kGraphFieldNumber, Holder::kGraph},
    {Holder::kGraph, onnx::GraphProto::kNodeFieldNumber, Holder::kNode},
    {Holder::kGraph, onnx::GraphProto::kInitializerFieldNumber, Holder::kTensor},
    {Holder::kNode, onnx::NodeProto::kAttributeFieldNumber, Holder::kAttribute},
    {Holder::kAttribute, onnx::AttributeProto::kTFieldNumber, Holder::kTensor},
    {Holder::kAttribute, onnx::AttributeProto::kGFieldNumber, Holder::kGraph},
    {Holder::kTensor, onnx::TensorProto::kRawDataFieldNumber, Holder::kBulk},
    {Holder::kTensor, onnx::TensorProto::kFloatDataFieldNumber, Holder::kBulk},
});

void append_field(Bytes& message, int field, const Bytes& contents) {
  std::array<uint8_t, 2 * kLongestVarint> head{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(field << kWireTypeBits | kDelimited, head.data());
  end = CodedOutputStream::WriteVarint64ToArray(contents.size(), end);
  message.insert(message.end(), head.data(), end);
  message.insert(message.end(), contents.begin(), contents.end());
}

class BulkCutter {
 public:
  explicit BulkCutter(const FileBytes& file) : file_(file) {}

  Bytes cut(Holder holder, int64_t begin, int64_t end, int depth) {
    Bytes message;
    int64_t copied = begin;
    const auto copy_up_to = [&](int64_t place) {
      const std::span kept = read(copied, place - copied);
      message.insert(message.end(), kept.begin(), kept.end());
    };
    for (int64_t at = begin; at < end && depth < kDeepestHolder;) {
      const std::optional<Field> field = field_at(at, end);
      if (!field) break;
      const auto* nesting = std::ranges::find_if(
          kNestings, [&](const Nesting& row) { return row.outer == holder && row.field == field->number; });
      if (nesting != kNestings.end() && field->end - field->begin >= kLeastDeferredBytes) {
        copy_up_to(at);
        if (nesting->inner == Holder::kBulk) {
          Bytes mark;
          append_as(mark, BulkMark{field->number, field->begin, field->end - field->begin});
          append_field(message, BulkMark::kField, mark);
        } else {
          append_field(message, field->number, cut(nesting->inner, field->begin, field->end, depth + 1));
        }
        copied = field->end;
      }
      at = field->end;
    }
    copy_up_to(end);
    return message;
  }

 private:
  struct Field {
    int number;
    int64_t begin;  // Of its contents.
    int64_t end;
  };

  // Good until the next call.
  std::span<const uint8_t> read(int64_t offset, int64_t count) {
    if (offset < window_at_ || offset + count > window_at_ + std::ssize(window_)) {
      window_ = file_.read(offset, std::min(std::max(count, kWindowBytes), file_.size() - offset));
      window_at_ = offset;
    }
    return std::span(window_).subspan(offset - window_at_, count);
  }

  std::optional<Field> field_at(int64_t at, int64_t end) {
    const std::span head = read(at, std::min(2 * kLongestVarint, end - at));
    CodedInputStream stream(head.data(), static_cast<int>(head.size()));
    const uint32_t tag = stream.ReadTag();
    const uint32_t type = tag % (1 << kWireTypeBits);
    uint64_t size = type == kEightBytes ? sizeof(uint64_t) : sizeof(uint32_t);
    const bool is_fixed = type == kEightBytes || type == kFourBytes;
    if (tag == 0 || (!is_fixed && ((type != kVarint && type != kDelimited) || !stream.ReadVarint64(&size))))
      return std::nullopt;
    if (type == kVarint) size = 0;
    const int64_t begin = at + stream.CurrentPosition();
    if (std::cmp_greater(size, end - begin)) return std::nullopt;
    return Field{static_cast<int>(tag >> kWireTypeBits), begin, begin + static_cast<int64_t>(size)};
  }

  const FileBytes& file_;
  Bytes window_;
  int64_t window_at_ = 0;
};

}  // namespace

Bytes without_bulk_data(const FileBytes& model) {
  return BulkCutter(model).cut(Holder::kModel, 0, model.size(), 0);
}

}  // namespace hexlane::onnx_import

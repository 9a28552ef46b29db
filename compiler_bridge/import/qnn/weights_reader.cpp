#include <archive.h>
#include <archive_entry.h>

#include <filesystem>
#include <memory>

#include "compiler_bridge/import/import.h"
#include "compiler_bridge/import/qnn/qnn_model.h"
#include "isa/support/error.h"

namespace hexlane::qnn {
namespace {

constexpr size_t kTarBlockBytes = 512;

// Only the headers are read, unless an entry has holes.
std::map<std::string, Blob> read_tar(const std::string& path, const FileBytes& file) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> tar(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(tar.get());
  if (archive_read_open_filename(tar.get(), path.c_str(), kTarBlockBytes) != ARCHIVE_OK) {
    refuse(
        "not the converter's weights, which are a tar of .raw files (a .serialized.bin is a compiled "
        "context)");
  }
  std::map<std::string, Blob> entries;
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(tar.get(), &entry)) != ARCHIVE_EOF;) {
    const char* name = status < ARCHIVE_WARN ? nullptr : archive_entry_pathname(entry);
    if (name == nullptr) refuse("the archive is damaged or cut short after {} entries", entries.size());
    const int64_t size = archive_entry_size(entry);
    const int64_t offset = archive_filter_bytes(tar.get(), 0);
    Blob& contents = entries[std::filesystem::path(name).filename().string()];
    if (archive_entry_sparse_count(entry) == 0 && size >= 0 && size <= file.size() - offset) {
      contents = constant_in(file, offset, size, DataType::kU8);
      continue;
    }
    Bytes bytes(std::min<size_t>(size, file.size()));
    if (archive_read_data(tar.get(), bytes.data(), bytes.size()) != size)
      refuse("the archive is cut short inside '{}'", name);
    contents = Blob(std::move(bytes));
  }
  return entries;
}

// The even one of two values is in the low half of their byte.
Blob one_to_a_byte(const Blob& packed, int64_t elements) {
  return Blob::deferred(elements, [=] {
    Bytes bytes(elements);
    for (int64_t at = 0; at < elements; ++at)
      bytes[at] = load_integer(DataType::kI4, packed.bytes().data(), at);
    return bytes;
  });
}

}  // namespace

void read_weights(Model& model, const std::string& path) {
  const FileBytes file(path);
  at_place(path, [&] {
    const std::map<std::string, Blob> entries = read_tar(path, file);
    for (ModelTensor& stated : model.tensors) {
      graph::Tensor& tensor = stated.tensor;
      if (!tensor.is_constant || !stated.unsupported.empty()) continue;
      const auto entry = entries.find(stated.weights_entry + ".raw");
      if (entry == entries.end())
        refuse("'{}.raw' is missing, which {} needs", stated.weights_entry, stated.place);
      const bool is_packed =
          stated.has_four_bits && entry->second.size() == byte_size(DataType::kI4, tensor.elements());
      if (entry->second.size() != tensor.bytes() && !is_packed) {
        refuse("'{}' has {} bytes, but tensor '{}' ({}{}, at {}) needs {}", entry->first,
               entry->second.size(), tensor.name, info(tensor.type).name, to_string(tensor.shape),
               stated.place, tensor.bytes());
      }
      tensor.data = is_packed ? one_to_a_byte(entry->second, tensor.elements()) : entry->second;
      if (!graph::can_defer(tensor.type)) tensor.data = Blob(tensor.data->bytes());
    }
  });
}

}  // namespace hexlane::qnn

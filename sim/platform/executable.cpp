#include "hw/platform/include/hexlane/driver.h"
#include "hw/platform/layout.h"
#include "isa/program/program_file.h"
#include "isa/support/error.h"
#include "sim/run/run.h"

namespace hexlane::platform {
namespace {

std::vector<Buffer> buffers_of(const Program& program, DramRegion::Kind kind) {
  std::vector<Buffer> buffers;
  for (const DramRegion* region : program.regions_of(kind)) {
    Buffer& buffer = buffers.emplace_back();
    buffer.name = region->name;
    buffer.offset = data_offset(region->address);
    buffer.bytes = region->bytes;
    if (!region->is_tensor()) continue;
    const Encoding encoding = region->encoding.value_or(Encoding{});
    buffer.type = info(region->type).name;
    buffer.shape = region->shape;
    buffer.scale = encoding.scale;
    buffer.zero_point = encoding.zero_point;
  }
  return buffers;
}

}  // namespace

struct Executable::Contents {
  explicit Contents(Bytes bytes) : file(std::move(bytes)) {}

  Bytes file;
  Program program = parse_program(file);
  std::vector<const DramRegion*> constant_regions = program.regions_of(DramRegion::Kind::kConstant);
  std::vector<Buffer> inputs = buffers_of(program, DramRegion::Kind::kInput);
  std::vector<Buffer> outputs = buffers_of(program, DramRegion::Kind::kOutput);
  std::vector<Buffer> constants = buffers_of(program, DramRegion::Kind::kConstant);
};

Executable::Executable(std::vector<uint8_t> file) : contents_(std::make_shared<Contents>(std::move(file))) {}

Executable Executable::compile(const std::string& model, const std::string& config,
                               const std::vector<std::string>& overrides) {
  return Executable(
      serialise_program(sim::load_model({.model = model}, load_machine(config, overrides)).program()));
}

const std::vector<uint8_t>& Executable::file() const { return contents_->file; }
uint64_t Executable::data_bytes() const { return data_bytes_of(contents_->program); }
const std::vector<Buffer>& Executable::inputs() const { return contents_->inputs; }
const std::vector<Buffer>& Executable::outputs() const { return contents_->outputs; }
const std::vector<Buffer>& Executable::constants() const { return contents_->constants; }
const std::vector<std::string>& Executable::assumptions() const { return contents_->program.assumptions; }

const std::vector<uint8_t>& Executable::contents_of_constant(size_t index) const {
  const auto& regions = contents_->constant_regions;
  if (index >= regions.size()) refuse("there is no constant {}: the program has {}", index, regions.size());
  return regions[index]->contents.bytes();
}

}  // namespace hexlane::platform

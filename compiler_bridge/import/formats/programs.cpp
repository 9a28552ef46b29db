// The formats that hold a finished program.

#include "compiler_bridge/import/executorch/pte.h"
#include "compiler_bridge/import/format_table.h"
#include "isa/assembly/assembler.h"
#include "isa/program/program_file.h"
#include "isa/support/error.h"

namespace hexlane::programs {

bool looks_like_hlx(const ModelFile& file) { return is_program_file(file.bytes()); }

Source read_hlx(const ModelFile& file) {
  return at_place(file.path, [&] { return parse_program(file.bytes(), file.contents()); });
}

bool looks_like_pte(const ModelFile& file) { return executorch::looks_like_pte(file.bytes()); }

Source read_pte(const ModelFile& file) {
  return at_place(file.path, [&] { return executorch::read_program(file.bytes()); });
}

bool looks_like_assembly(const ModelFile& file) {
  return file.text().find('\0') == std::string::npos && file.text().find("halt") != std::string::npos;
}

Source read_assembly(const ModelFile& file) { return assemble(file.text(), file.path, file.machine); }

}  // namespace hexlane::programs

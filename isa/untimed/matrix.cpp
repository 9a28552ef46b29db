#include "isa/untimed/matrix.h"

#include "isa/support/error.h"

namespace hexlane::untimed {
namespace {

const MatrixRegisterInfo& matrix_register(int number) {
  if (number < 0 || number >= std::ssize(matrix_register_table()))
    refuse("there is no matrix register {}", number);
  return matrix_register_table()[number];
}

}  // namespace

int64_t MatrixUnit::get(int number) const { return registers_.*matrix_register(number).member; }

void MatrixUnit::set(int number, int64_t value) { matrix_register(number).set(registers_, value); }

void MatrixUnit::check_inside(const std::vector<Region>& regions) const {
  for (const Region& region : regions) memory_.check_tcm(region.extent());
}

void MatrixUnit::multiply(int64_t a, int64_t b) {
  registers_.check_operands();
  registers_.check_room(machine_.matrix);
  registers_.check_shape(held_);
  for (const int64_t base : {a, b}) memory_.check_tcm({base, base});
  for (const auto& regions : {registers_.a_regions(a), registers_.b_regions(b)}) {
    check_inside(regions);
    for (const Interval range : intervals_of(regions)) memory_.read_tcm(range);
  }
  accumulators_.multiply(registers_, memory_.tcm(), a, b);
  held_ = registers_.sum_shape();
}

// The rows are made side by side first, so that those which overlap in TCM are each listed as written.
void MatrixUnit::store(int64_t out, std::optional<int64_t> column_table) {
  if (!held_) fault("the accumulators are empty: a store needs an mx.mac before it");
  registers_.check_shape(held_);
  registers_.check_output(registers_.is_float(), !column_table);
  for (const int64_t base : {out, column_table.value_or(0)}) memory_.check_tcm({base, base});
  check_inside(registers_.out_regions(out));

  Bytes scratch;
  if (column_table) {
    const auto table =
        memory_.read_tcm({*column_table, *column_table + registers_.columns * kColumnRecordBytes});
    scratch.assign(table.begin(), table.end());
  }
  MatrixRegisters dense = registers_;
  dense.out_pitch = byte_size(dense.out(), dense.columns);
  dense.out_pitch_y = dense.rows * dense.out_pitch;
  const int64_t first = std::ssize(scratch);
  scratch.resize(first + dense.all_rows() * dense.out_pitch);
  if (column_table) {
    accumulators_.store(dense, scratch.data(), first, 0);
  } else {
    accumulators_.store_raw(dense, scratch.data(), first);
  }
  held_.reset();
  for (int64_t row = 0; row < dense.all_rows(); ++row) {
    memory_.write(registers_.out_row_address(out, row),
                  std::span(scratch).subspan(dense.out_row_address(first, row), dense.out_pitch));
  }
}

}  // namespace hexlane::untimed

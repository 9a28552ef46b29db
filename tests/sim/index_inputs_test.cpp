#include <set>

#include "compiler_bridge/compile.h"
#include "compiler_bridge/compose/composites.h"
#include "isa/support/files.h"
#include "sim/tensors/npy.h"
#include "sim/tensors/tensor_files.h"
#include "tests/support/test_support.h"

namespace hexlane::test {
namespace {

using namespace graph;
using enum DataType;
using testing::ElementsAre;
using testing::HasSubstr;

// The region of the input "ids", which `use` gives to a table of [5, 7, 9].
DramRegion region_of(DataType type, const Shape& shape,
                     const std::function<TensorId(GraphBuilder&, TensorId, TensorId)>& use) {
  GraphBuilder builder;
  const TensorId ids = builder.input("ids", shape, {type});
  builder.output(use(builder.at("pick"), builder.input("table", {5, 7, 9}, {kF16}), ids), "y");
  return compile(builder.finish(), load_machine("tiny")).program.regions.at(0);
}

TensorId by_tuples(GraphBuilder& builder, TensorId table, TensorId ids) {
  return gather_nd(builder, table, ids);
}

// The first column picks rows and the last columns; the middle one is no index.
TensorId by_columns(GraphBuilder& builder, TensorId table, TensorId ids) {
  const TensorId columns = builder.apply(Unary{Unary::Kind::kCast}, {builder.transpose(ids, {1, 0})}, {kI32});
  return gather(builder, gather(builder, table, builder.slice(columns, 0, 2, 1), 2),
                builder.slice(columns, 0, 0, 1), 0);
}

TEST(IndexInputs, GetALimitForEachElement) {
  EXPECT_THAT(region_of(kI64, {4, 2}, by_tuples).limits, ElementsAre(5, 7));
  EXPECT_THAT(region_of(kF32, {4, 3}, by_columns).limits, ElementsAre(5, 0, 9));
  const auto along_rows = [](GraphBuilder& builder, TensorId table, TensorId ids) {
    return gather_elements(builder, table, ids, 1);
  };
  EXPECT_THAT(region_of(kI32, {5, 2, 9}, along_rows).limits, ElementsAre(7));
}

TEST(IndexInputs, GetNoLimitThroughTheGraphsOwnArithmetic) {
  const auto hashed = [](GraphBuilder& builder, TensorId table, TensorId ids) {
    const TensorId buckets =
        builder.at("hash").apply(Binary{Binary::Kind::kModulo}, {ids, builder.scalar(5, {kI32})});
    return gather(builder.at("pick"), table, buckets, 0);
  };
  EXPECT_THAT(region_of(kI32, {4}, hashed).limits, testing::IsEmpty());
}

TEST(IndexInputs, AreSeededOverTheirRangeAndOthersAsMasks) {
  const DramRegion region = region_of(kI64, {200, 3}, by_columns);
  const Bytes bytes = sim::random_tensor(region, 1);
  std::array<std::set<int64_t>, 3> seen;
  for (int64_t at = 0; at < 600; ++at) seen.at(at % 3).insert(load_integer(kI64, bytes.data(), at));
  EXPECT_THAT(seen, ElementsAre(ElementsAre(0, 1, 2, 3, 4), ElementsAre(0, 1),
                                ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8)));
}

TEST(IndexInputs, AreRefusedByNameOutOfRange) {
  DramRegion region = region_of(kI64, {1, 3}, by_columns);
  const auto reading = [&](const std::vector<double>& values) {
    const std::string path = testing::TempDir() + "hexlane_ids.npy";
    write_file(path, sim::format_npy(kI64, region.shape, encode(kI64, values)));
    std::string message = message_of<InputError>([&] { sim::read_tensor(region, path); });
    std::filesystem::remove(path);
    return message;
  };
  EXPECT_EQ(reading({-5, -0x1p31, 8}), "(nothing was thrown)");
  EXPECT_THAT(reading({0, 0, 9}),
              HasSubstr("element [0, 2] of 'ids' is 9, but it is an index into 9 positions"));
  EXPECT_THAT(reading({-6, 0, 0}), HasSubstr("element [0, 0] of 'ids' is -6"));
  EXPECT_EQ(reading({0, 0x1p40, 0}), "(nothing was thrown)");
  region.is_narrow = true;
  EXPECT_THAT(reading({0, 0x1p31, 0}),
              HasSubstr("is 2147483648, but this program takes only values of 32 bits"));
}

TEST(IndexInputs, AreOnlyPlainInputs) {
  const std::pair<const char*, const char*> cases[] = {
      {".output y, i32, [2], limits=[3]", "only an input"},
      {".input x, i32, [2], scale=2, limits=[3]", "not quantised"},
      {".input x, i32, [2], limits=[-3]", "cannot be negative"}};
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(message_of<InputError>([&] { assemble_text(std::string(text) + "\nhalt"); }),
                HasSubstr(cause));
}

}  // namespace
}  // namespace hexlane::test

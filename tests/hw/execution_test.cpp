#include "hw/simulator/simulate.h"
#include "tests/support/test_support.h"

namespace hexlane::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

SimulationResult run(const std::string& text, const SimulationOptions& options = {},
                     const std::vector<std::string>& settings = {}) {
  const Machine machine = load_machine("base", settings);
  const Program program = assemble_text(text, machine);
  std::vector<Bytes> inputs;
  for (const DramRegion* input : program.regions_of(DramRegion::Kind::kInput))
    inputs.emplace_back(input->bytes, 3);
  return simulate(program, machine, inputs, options);
}

// r3 and r4 after the code has run.
std::vector<int64_t> results_of(const std::string& code) {
  const Bytes out =
      run(".output out, i64, [2]\n" + code + "\nst.d [out], r3\nst.d [out + 8], r4\nhalt").outputs[0];
  return {load_as<int64_t>(out.data()), load_as<int64_t>(&out[8])};
}

// The same fault must stop the run in every mode.
std::string fault_of(const std::string& text, const std::vector<std::string>& settings = {}) {
  std::string message = message_of<Fault>([&] { run(text, {}, settings); });
  EXPECT_EQ(message_of<Fault>([&] { run(text, {.values = false}, settings); }), message);
  EXPECT_EQ(message_of<Fault>([&] { run(text, {.strict = true}, settings); }).substr(0, 20),
            message.substr(0, 20));
  return message;
}

const std::string kTwoThreads = ".entry first, thread=0\n.entry second, thread=1\n";

TEST(Scalar, Arithmetic) {
  const std::pair<const char*, int64_t> cases[] = {
      {"add r3, r5, r6 + 1", -13},     {"sub r3, r5, r6", -26}, {"and r3, r5, r6", 4},
      {"or r3, r5, r6", -18},          {"xor r3, r5, r6", -22}, {"shl r3, r5, 2", -80},
      {"shr r3, r5, 60", 15},          {"sar r3, r5, 2", -5},   {"min r3, r5, r6", -20},
      {"max r3, r5, r6", 6},           {"slt r3, r5, r6", 1},   {"seq r3, r6, 6", 1},
      {"mul r3, r5, r6", -120},        {"mov r0, 5", 0},        {"madd r3, r5, r6, 7", 22},
      {"movhi r3, r6, 2", 0x200000006}};
  for (const auto& [code, expected] : cases)
    EXPECT_EQ(results_of(fmt::format("mov r5, -20\nmov r6, 6\n{}", code))[0], expected) << code;
}

TEST(Scalar, LoadsExtendAsTheirTypeSays) {
  const std::string stored = "mov r5, -2\nst.d [64], r5\n";
  EXPECT_THAT(results_of(stored + "{ ld.ub r3, [64]; ld.b r4, [64] }"), ElementsAre(254, -2));
  EXPECT_THAT(results_of(stored + "{ ld.uh r3, [64]; ld.h r4, [64] }"), ElementsAre(65534, -2));
  EXPECT_THAT(results_of(stored + "{ ld.uw r3, [64]; ld.w r4, [64] }"), ElementsAre(4294967294, -2));
  EXPECT_THAT(results_of(stored + "st.b [64], r0\nst.h [66], r0\nst.w [68], r0\nld.d r3, [64]"),
              ElementsAre(0xff00, 0));
}

TEST(Scalar, LoopsNestAndCallsReturn) {
  EXPECT_THAT(results_of("loop1 3\n{ loop0 5; mov r4, r4 + 1 }\n{ mov r3, r3 + 1 }:endloop0:endloop1"),
              ElementsAre(15, 3));
  EXPECT_THAT(
      results_of("jump main\ndouble: { add r3, r3, r3; ret r31 }\nmain: mov r3, 1\nagain: call r31, double\n"
                 "{ mov r4, r4 + 1; mov r5, 4 }\nblt r4, r5, again"),
      ElementsAre(16, 4));
}

TEST(Packets, ReadBeforeTheyWrite) {
  EXPECT_THAT(results_of("{ mov r3, 1; mov r4, 2 }\n{ mov r3, r4; mov r4, r3 }"), ElementsAre(2, 1));
  const std::string splats = "{ mov r3, 1; mov r4, 2 }\n{ vsplat.w v0, r3; vsplat.w v1, r4 }\n";
  const std::string extracts = "\nvextract r3, v0, r0\nvextract r4, v1, r0";
  EXPECT_THAT(results_of(splats + "{ vmov v0, v1; vmov v1, v0 }" + extracts), ElementsAre(2, 1));
  EXPECT_THAT(results_of(splats + "vcombine v1:0, v0, v1" + extracts), ElementsAre(2, 1));
  EXPECT_THAT(results_of(splats + "{ vst [0], v1; vld v1, [0] }\nvld v0, [0]" + extracts), ElementsAre(2, 0));
}

TEST(VectorMemory, PartialAndPredicatedAccessesTouchOnlyTheirBytes) {
  const std::string ones = "{ mov r5, -1; mov r6, 3 }\nvsplat.w v0, r5\n";
  EXPECT_THAT(results_of(ones + "vstn [1], v0, r6\nld.d r3, [0]"), ElementsAre(0xffffff00, 0));
  EXPECT_THAT(results_of(ones + "qset q1, r6\nvstq [0], v0, q1\nld.d r3, [0]"), ElementsAre(0xffffff, 0));
  EXPECT_THAT(results_of(ones + "vstu [7], v0\nvldn v0, [6], r6\nvextract r3, v0, r0\nld.d r4, [128]"),
              ElementsAre(0xffff00, 0xffffffffffffff));
}

TEST(VectorMemory, GatherAndScatterStayInTheirRegion) {
  const std::string offsets =
      "{ mov r5, 8; mov r6, 77; mov r7, 256; mov r8, 12 }\n{ vsplat.w v0, r5; vsplat.w v1, r6 }\n";
  EXPECT_THAT(
      results_of(offsets +
                 "vscatter.w r7, r8, v0, v1\nld.w r3, [264]\nvgather.w v2, r7, r8, v0\nvextract r4, v2, r0"),
      ElementsAre(77, 77));
  EXPECT_THAT(results_of(offsets + "st.w [264], r5\nvscatter.w r7, r5, v0, v1\nld.w r3, [264]\nvgather.w v1, "
                                   "r7, r5, v0\nvextract r4, v1, r0"),
              ElementsAre(8, 0));
}

TEST(Dma, FollowsChainsWithFillsAndNegativeStrides) {
  const SimulationResult result = run(R"(
    .output out, u8, [12]
    .data chain
      .descriptor src=letters + 3, dst=out, bytes=1, count0=4, src_stride0=-1, dst_stride0=1, next=rest
    rest:
      .descriptor fill=0x0201, dst=out + 4, bytes=3, count0=2, dst_stride0=4
    letters:
      .u8 10, 20, 30, 40
    .code
      mov r3, chain
      dma.start e1, r3, r0, r0
      halt)");
  EXPECT_THAT(result.outputs[0], ElementsAre(40, 30, 20, 10, 1, 2, 0, 0, 1, 2, 0, 0));
}

// Loads a list to TCM, and picks the two pairs of bytes that each index names from [2, 3, 2].
std::string picking(const std::string& type, const std::string& list) {
  return fmt::format(R"(
    .output out, u8, [2, 4, 2]
    .data table
      .u8 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
    .data chain
      .descriptor fill=-1, dst=out, bytes=16, next=load
    load:
      .descriptor src=list, dst=64, bytes=end - list
    pick:
      .descriptor indexed=1, src=table, dst=out, bytes=2, count0=4, src_stride0=2, dst_stride0=2, count1=2, src_stride1=6, dst_stride1=8
    list:
      .{0} {1}
    end:
      .u8 0
    .code
      {{ mov r3, chain; mov r4, 64; mov r5, {0}; mov r6, 3 }}
      dma.start e0, r3, r0, r0
      dma.signal e0, t0
      dma.wait e0, t0, 1
      mov r3, pick
      dma.index e0, r4, r5, r6
      dma.start e0, r3, r0, r0
      halt)",
                     type, list);
}

TEST(IndexedDma, CountsFromTheEndAndGivesZerosOutOfRange) {
  EXPECT_THAT(run(picking("i32", "2, -3, 3, -1")).outputs[0],
              ElementsAre(5, 6, 1, 2, 0, 0, 5, 6, 11, 12, 7, 8, 0, 0, 11, 12));
  EXPECT_THAT(run(picking("u32", "1, 0xffffffff, 0, 1")).outputs[0],
              ElementsAre(3, 4, 0, 0, 1, 2, 3, 4, 9, 10, 0, 0, 7, 8, 9, 10));
  EXPECT_THAT(run(picking("i64", "(1 << 32) + 1, -4, -2, 0")).outputs[0],
              ElementsAre(3, 4, 0, 0, 3, 4, 1, 2, 9, 10, 0, 0, 9, 10, 7, 8));
}

TEST(IndexedDma, TakesTheSameCyclesForAnyIndices) {
  const Machine machine = load_machine("base");
  const Program program = assemble_text(R"(
    .input list, i32, [256]
    .random table, 100 * 10000
    .data load
      .descriptor src=list, bytes=1024
    pick:
      .descriptor indexed=1, src=table, dst=1024, bytes=100, count0=256, src_stride0=100, dst_stride0=100
    .code
      { mov r3, load; mov r4, pick; mov r5, i32; mov r6, 10000 }
      dma.start e0, r3, r0, r0
      dma.signal e0, t0
      dma.wait e0, t0, 1
      dma.index e0, r0, r5, r6
      dma.start e0, r4, r0, r0
      halt)");
  const Cycle cycles = simulate(program, machine, {}, {.values = false}).statistics.cycles;
  for (const int32_t step : {0, 1, 37, 1 << 20}) {
    Bytes list;
    for (int32_t at = 0; at < 256; ++at) append_as(list, at * step);
    EXPECT_EQ(simulate(program, machine, {list}).statistics.cycles, cycles) << step;
  }
}

TEST(IndexedDma, FaultsAndRacesWhateverTheIndices) {
  const std::string start = "dma.start e0, r3, r0, r0\n";
  const std::string index = "dma.index e0, r4, r5, r6\n";
  const std::pair<std::string, const char*> cases[] = {
      {start, "needs a dma.index before it"},
      {"mov r5, f32\n" + index, "indices must be i32, u32 or i64"},
      {"mov r6, 0\n" + index, "rows, not 0"},
      {"mov r4, 2\n" + index, "not aligned to 4"},
      {"mov r4, 8388604\n" + index + start, "address 0x7ffffc (8 bytes) is out of range"},
      {"mov r6, 1 << 20\n" + index + start, "address 0x400 (16777208 bytes) is out of range"},
      {index + start + "st.b [68], r0\n", "race on TCM address 0x44"},
      {index + start + "st.b [1024 + 3 * 16], r0\n", "race on TCM address 0x430"}};
  const std::string setup =
      ".data pick\n.descriptor indexed=1, src=1024, bytes=8, count0=2, src_stride0=16, dst_stride0=8\n.code\n"
      "{ mov r3, pick; mov r4, 64; mov r5, i32; mov r6, 4 }\n";
  for (const auto& [code, cause] : cases) EXPECT_THAT(fault_of(setup + code + "halt"), HasSubstr(cause));
  EXPECT_NO_THROW(run(setup + index + start + "st.b [1024 + 8], r0\nhalt"));
  EXPECT_THAT(
      message_of<InputError>([] { run(".data d\n.descriptor indexed=1, fill=0, bytes=1\n.code\nhalt"); }),
      HasSubstr("cannot both fill and be indexed"));
}

TEST(Races, AreFoundHoweverTheTimingFalls) {
  // The write is long over when the read comes.
  EXPECT_THAT(fault_of(kTwoThreads + ".layer \"a\"\nfirst: vst [256], v0\nhalt\n.layer \"b\"\nsecond: loop0 "
                                     "5000\n{nop}:endloop0\nld.b r3, [300]\nhalt"),
              AllOf(HasSubstr("race on TCM address 0x12c"),
                    HasSubstr("thread 0 writes it at packet 0 (test.s:4) `vst [256], v0` in layer 'a'"),
                    HasSubstr("thread 1 reads it at packet 4 (test.s:9) `ld.b r3, [300]` in layer 'b'")));
}

TEST(Races, NeedTheRightSignalAndNotJustAny) {
  const std::string writer = kTwoThreads + "first: signal t0\nst.b [0], r0\nsignal t0\nhalt\n";
  EXPECT_THAT(fault_of(writer + "second: wait t0, 1\nld.b r3, [0]\nhalt"),
              HasSubstr("race on TCM address 0x0"));
  EXPECT_EQ(run(writer + "second: wait t0, 2\nld.b r3, [0]\nhalt").statistics.cycles, 9);
}

TEST(Races, AreExactToTheByte) {
  EXPECT_EQ(run(kTwoThreads + "first: st.b [0], r0\nhalt\nsecond: st.b [1], r0\nhalt").statistics.cycles, 3);
  EXPECT_THAT(fault_of(kTwoThreads + "first: st.h [0], r0\nhalt\nsecond: st.b [1], r0\nhalt"),
              HasSubstr("address 0x1"));
}

TEST(Races, IncludeAUnitsOwnPipeline) {
  const std::string twice =
      ".data copy\n.descriptor bytes=64\n.code\n{ mov r3, copy; mov r4, 64; mov r5, 128 }\ndma.start e0, r3, "
      "r0, r4\n";
  EXPECT_THAT(fault_of(twice + "dma.start e0, r3, r4, r5\nhalt"), HasSubstr("race on TCM address 0x40"));
  EXPECT_GT(
      run(twice + "dma.signal e0, t0\ndma.wait e0, t0, 1\ndma.start e0, r3, r4, r5\nhalt").statistics.cycles,
      0);
  EXPECT_THAT(fault_of(twice + "st.b [0], r0\nhalt"), HasSubstr("DMA engine 0 reads it"));
}

TEST(Races, IncludeTokensAndQueues) {
  EXPECT_THAT(fault_of(kTwoThreads + "first: signal t3\nhalt\nsecond: signal t3\nhalt"),
              HasSubstr("race on token t3"));
  EXPECT_THAT(fault_of(kTwoThreads +
                       "first: mx.signal t0\nmx.set rows, 2\nhalt\nsecond: wait t0, 1\nmx.set rows, 3\nhalt"),
              HasSubstr("race on the queue of matrix unit"));
}

TEST(Races, IncludeTwoThreadsOfACoreAtTheBarrier) {
  EXPECT_THAT(
      fault_of(kTwoThreads + "first: barrier\nhalt\nsecond: loop0 5000\n{ nop }:endloop0\nbarrier\nhalt"),
      HasSubstr("race on the barrier"));
  EXPECT_EQ(run(kTwoThreads + "first: barrier\nsignal t0\nhalt\nsecond: wait t0, 1\nbarrier\nhalt")
                .statistics.cycles,
            88);
}

TEST(Faults, IncludeOneCommandThatOutlastsTheLimit) {
  for (const char* code :
       {"mx.set depth, 1 << 22\nmx.mac r0, r0",
        ".data d\n.descriptor dst=64, bytes=1, count0=1 << 30\n.code\nmov r3, d\ndma.start e0, r3, r0, r0"}) {
    EXPECT_THAT(message_of<Fault>([&] { run(std::string(code) + "\nhalt", {.max_cycles = 1000}); }),
                HasSubstr("this command alone"));
  }
}

TEST(Cores, AreOrderedByABarrierAndByNothingElse) {
  const auto program = [](const std::string& sync) {
    return ".output out, u8, [2]\n.entry first, core=0\n.entry second, core=1\nfirst: mov r3, 9\nst.b [out], "
           "r3\n" +
           sync + "\nhalt\nsecond: " + sync + "\nld.ub r3, [out]\nst.b [out + 1], r3\nhalt";
  };
  EXPECT_THAT(run(program("barrier"), {}, {"cores=2"}).outputs[0], ElementsAre(9, 9));
  EXPECT_THAT(fault_of(program("nop"), {"cores=2"}), HasSubstr("race on DRAM address 0x40000000"));
}

TEST(Faults, NameThePacketTheLayerAndTheAddress) {
  EXPECT_THAT(fault_of(".layer \"edge\"\nmov r3, 8388600\nvldu v0, [r3]\nhalt"),
              AllOf(HasSubstr("packet 1 (test.s:3) `vldu v0, [r3]` in layer 'edge'"),
                    HasSubstr("address 0x7ffff8 (128 bytes) is out of range")));
  const std::pair<const char*, const char*> cases[] = {
      {"vld v0, [1]", "not aligned to 128"},
      {"ld.w r3, [0x50000000]", "no DRAM region holds it"},
      {".input x, u8, [4]\nst.b [x], r0", "region 'x' is read-only"},
      {".input x, u8, [4]\nld.d r3, [x]", "region 'x' ends at"},
      {"loop0 0", "at least once"},
      {"{ nop }:endloop1", "no loop1 is running"},
      {"mov r3, 99\nret r3", "outside the code"},
      {".entry start, thread=5\nstart: vmov v0, v1", "no vector context"},
      {"dma.start e2, r0, r0, r0", "no engine e2"},
      {"dma.start e0, r0, r0, r0", "must be at least 1"},
      {"mx.set rows, 0", "rows must be from 1"},
      {"mx.set rows, 257\nmx.mac r0, r0", "do not fit 8 accumulator tiles"},
      {"mx.set b_zero, -1\nmx.mac r0, r0", "b_zero is -1"},
      {"mx.mac r0, r0\nmx.set columns, 2\nmx.mac r0, r0", "changed while"},
      {"mx.raw r0", "accumulators are empty"}};
  for (const auto& [code, cause] : cases)
    EXPECT_THAT(fault_of(std::string(code) + "\nhalt"), HasSubstr(cause));
  EXPECT_THAT(fault_of("nop"), HasSubstr("ran off the end"));
}

TEST(Faults, IncludeAnIllegalPacketInABinary) {
  Program program = assemble_text("vror v1, v0, r0\nhalt");
  program.packets[0].instructions.push_back({Op::kVshuffB, {2, 0}});
  EXPECT_THAT(message_of<Fault>([&] { simulate(program, load_machine("base"), {}); }),
              HasSubstr("illegal packet: 'vror' and 'vshuff.b' compete for the permute unit"));
}

TEST(Deadlock, NamesWhoWaitsForWhat) {
  EXPECT_THAT(
      fault_of(kTwoThreads + "first: signal t1\nwait t0, 1\nhalt\nsecond: mx.wait t1, 2\nmx.signal t0\nhalt"),
      AllOf(HasSubstr("deadlock"),
            HasSubstr("thread 0 waits for token t0 to reach 1 (nothing has signalled it)"),
            HasSubstr("matrix unit waits for token t1 to reach 2 (thread 0 has brought it to 1)")));
  EXPECT_THAT(message_of<Fault>([] { run("spin: jump spin", {.max_cycles = 100000}); }),
              AllOf(HasSubstr("still running after 100000 cycles"), HasSubstr("`jump 0`")));
}

TEST(TimingOnly, RefusesOnlyWhatDependsOnTensorValues) {
  const auto count_from = [](const std::string& source) {
    return source +
           "\n.data copy\n.descriptor src=count, bytes=1\n.code\nmov r3, copy\ndma.start e0, r3, r0, "
           "r0\ndma.signal e0, t0\n"
           "wait t0, 1\nld.ub r4, [0]\nmov r5, r4 + 1\nloop0 r5\n{ nop }:endloop0\nhalt";
  };
  const std::string constant = count_from(".data count\n.u8 200");
  EXPECT_EQ(run(constant, {.values = false}).statistics.cycles, run(constant).statistics.cycles);
  EXPECT_THAT(message_of<InputError>([&] { run(count_from(".input count, u8, [1]"), {.values = false}); }),
              AllOf(HasSubstr("`loop0 r5`"), HasSubstr("depends on tensor values")));
  EXPECT_THAT(message_of<InputError>(
                  [&] { run("vst [0], v0\nld.w r3, [4]\nbeq r3, r0, end\nend: halt", {.values = false}); }),
              HasSubstr("r3 steers"));
}

}  // namespace
}  // namespace hexlane::test

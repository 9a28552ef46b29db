#include "isa/assembly/packet_syntax.h"
#include "isa/encoding.h"
#include "isa/packet_rules.h"
#include "isa/program/program_file.h"
#include "isa/support/random.h"
#include "tests/support/test_support.h"

namespace hexlane::test {
namespace {

using testing::HasSubstr;

constexpr const char* kEveryDirective = R"(
.version 1
.made_for "base"
.require tcm.kib, 8192
.assume "A \"quoted\" note\x0a"
.const N, 2 * (1 + 2) << 1
.input "in/put", u8, [N, vector.bytes], scale=0.0277016554027796, zero_point=-3
.output result, f16, [], alias="call:0"
.random noise, 1000, seed=-1
.data table
  .i16 -1, end - start
  .f32 -1.5e-3
  .align 64
  .descriptor fill=7, bytes=N
  .hex "00ff"
.scratch spill, 100, at=0x100000000
.entry start, thread=1
.tapped "t", 64
.tap 0, 0, 1, 2, 0, 0, 8, 2, 8, 16
.code
.layer "first", macs=10, matrix_macs=4, padding_macs=3, nodes=["a", "b c"]
start: { mov r3, table; loop0 N }
.layer "second"
.line "kernel.py", 7
  { nop }:endloop0
.layer "first"
end: bne r3, r0, start
.layer
  halt
)";

std::string error_in(const std::string& text) {
  return message_of<InputError>([&] { assemble_text(text); });
}

TEST(Encoding, MatchesTheDocumentedLayout) {
  const Program program = assemble_text("{ add r3, r4, r5 - 1; vmux v1, q2, v3, v4 }:endloop1");
  EXPECT_THAT(encode(program.packets), testing::ElementsAre(0x01003105ffffffff, 0x42a8108300000004));
}

TEST(Encoding, EveryInstructionSurvivesBinaryAndText) {
  Random random(1);
  for (const OpInfo& op : instruction_table()) {
    for (int legal = 0; legal < 8;) {
      Instruction instruction{op.op};
      for (const OperandSpec& operand : op.operands) {
        if (operand.field >= 0)
          instruction.fields[operand.field] = random.word() % (4 << random.between(0, 4));
        if (operand.uses_immediate() && operand.kind != OperandKind::kLabel) {
          instruction.immediate = static_cast<int32_t>(random.word()) >> random.between(0, 31);
        }
      }
      const std::vector<Packet> packets{{{instruction}, {legal == 1, legal == 2}}};
      if (find_violation(packets[0])) {
        legal += op.op_class == OpClass::kBranch && (legal == 1 || legal == 2) ? 1 : 0;
        continue;
      }
      ++legal;
      ASSERT_TRUE(decode(encode(packets)) == packets) << op.mnemonic;
      ASSERT_TRUE(assemble_text(assembly::format_packet(packets[0])).packets == packets)
          << assembly::format_packet(packets[0]);
    }
  }
}

TEST(Encoding, RefusesUnknownOpcodesAndStrayBits) {
  const auto error = [](uint64_t word) { return message_of<InputError>([&] { decode({&word, 1}); }); };
  EXPECT_THAT(error(0), HasSubstr("unknown opcode"));
  EXPECT_THAT(error(0x1020000000000001), HasSubstr("'halt' has bits set that must be zero"));
  EXPECT_THAT(error(0x1000000000000000), HasSubstr("ends inside it"));
}

TEST(Programs, SurviveTheFileAndTheDisassembler) {
  const Program program = assemble_text(kEveryDirective);
  EXPECT_EQ(program.regions[0].shape, (Shape{12, 128}));
  EXPECT_EQ(program.required.at("vector.bytes"), 128);
  EXPECT_EQ(load_as<uint32_t>(program.regions[3].contents.bytes().data()), 0x0002ffff);
  EXPECT_EQ(program.origins[2], (Origin{0, 1, 7}));
  EXPECT_TRUE(parse_program(serialise_program(program)) == program);
  EXPECT_TRUE(assemble_text(disassemble(program)) == program);
}

TEST(Programs, AreRefusedAfterAnyDamage) {
  const Bytes file = serialise_program(assemble_text(kEveryDirective));
  for (size_t at = 0; at < file.size(); ++at) {
    Bytes flipped = file;
    flipped[at] ^= 0x10;
    EXPECT_THROW(parse_program(flipped), InputError) << at;
    EXPECT_THROW(parse_program(std::span(file).first(at)), InputError) << at;
  }
}

TEST(Programs, AreBoundToTheKeysThatTheyRecord) {
  const Program program = assemble_text(kEveryDirective);
  EXPECT_NO_THROW(check_fits(program, load_machine("base", {"dram.gb_per_s=5", "matrix.m=8"})));
  EXPECT_THAT(message_of<InputError>([&] { check_fits(program, load_machine("tiny")); }),
              HasSubstr("needs tcm.kib=8192, not 128; vector.bytes=128, not 32"));
}

TEST(Programs, WithVectorInstructionsAreBoundToTheWidth) {
  Program program = assemble_text("vmov v0, v1\nhalt");
  EXPECT_THROW(check_fits(program, load_machine("tiny")), InputError);
  program.required.clear();
  EXPECT_THAT(message_of<InputError>([&] { parse_program(serialise_program(program)); }),
              HasSubstr("must require a value of vector.bytes"));
}

TEST(PacketRules, FollowHvx) {
  for (const char* legal :
       {"vadd.w v2, v0, v1; vadd.w v3, v0, v1; vadd.w v4, v0, v1; vadd.w v5, v0, v1",
        "vrmpy.ub v2, v0, v1; vadd.w v3, v0, v1; vld v4, [0]", "vrmpy.ub v2, v0, v1; vrmpy.ub v3, v0, v1",
        "vrmpyr.ub.acc v2, v0, r1; vrmpyr.ub.acc v3, v0, r1",
        "vld v0, [0]; vst [0], v1; vmpy.h v3:2, v0, v1"}) {
    EXPECT_NO_THROW(assemble_text(fmt::format("{{ {} }}", legal))) << legal;
  }
  const std::pair<const char*, const char*> illegal[] = {
      {"vrmpy.ub.acc v2, v0, v1; vrmpy.ub.acc v3, v0, v1",
       "1:28: 'vrmpy.ub.acc' and 'vrmpy.ub.acc' compete for the two multipliers"},
      {"vrmpy.ub v2, v0, v1; vrmpy.ub v3, v0, v1; vrmpy.ub v4, v0, v1", "compete for the two multipliers"},
      {"vshuff.b v1, v0; nop; vror v2, v0, r1", "1:25: 'vshuff.b' and 'vror' compete for the permute unit"},
      {"vasl.w v1, v0, r1; vadd.sf v2, v0, v0", "'vasl.w' and 'vadd.sf' compete for the shift unit"},
      {"vld v0, [0]; vld v1, [0]", "compete for the load port"},
      {"vst [0], v0; vldu v1, [0]", "'vst' and 'vldu' compete for the store port"},
      {"vzxt.ub v3:2, v0; vzxt.ub v5:4, v0; vmov v6, v0", "compete for the four vector units"},
      {"st.b [0], r0; vst [0], v0", "compete for slot 0"},
      {"ld.b r3, [0]; signal t0", "compete for slots 0 and 1"},
      {"loop0 2; jump 0", "compete for the branch unit"},
      {"vzxt.ub v3:2, v0; vmov v3, v0", "'vzxt.ub' and 'vmov' write the same register"},
      {"nop; nop; nop; nop; nop", "at most four"}};
  for (const auto& [code, rule] : illegal)
    EXPECT_THAT(error_in(fmt::format("{{ {} }}", code)), HasSubstr(rule));
}

TEST(Assembler, GivesThePlaceAndTheRule) {
  const std::pair<const char*, const char*> cases[] = {
      {"nop\n  vad.w v0, v1, v2", "test.s:2:3: unknown instruction 'vad.w'; did you mean 'vadd.w'?"},
      {"vadd.w v0, r1, v2", "test.s:1:12: expected a vector register, found 'r1'"},
      {"vadd.w v0, v1", "test.s:1:14: 'vadd.w' takes 3 operands: Vd,Vu,Vv"},
      {"vmov v32, v0", "test.s:1:1: 'vmov' names number 32, but they end at 31"},
      {"vzxt.ub v2:1, v0", "test.s:1:9: a pair is an odd register and the one below it"},
      {"mov r3, 1 << 31", "test.s:1:9: 0x80000000 does not fit an immediate"},
      {"loop: jump lop", "test.s:1:12: 'lop' is not defined; did you mean 'loop'?"},
      {"a: nop\na: nop", "test.s:2:1: 'a' is already defined at test.s:1:1"},
      {".const v1, 2", "test.s:1:8: 'v1' is reserved"},
      {"mov r3, 1 / 0", "test.s:1:11: division by zero"},
      {"{ nop\nhalt", "test.s:1:1: this packet has no closing '}'"},
      {"{ jump 0 }:endloop0", "the loop end compete for the branch unit"},
      {"mx.set row, 1", "unknown matrix register 'row'; did you mean 'rows'?"},
      {".inptu x", "test.s:1:1: unknown directive '.inptu'"},
      {".data d\n.u8 256\n.code\nhalt", "test.s:2:5: 256 does not fit u8"},
      {".data d\n.u8 1\nhalt", "test.s:3:1: an instruction cannot be part of .data"},
      {".u8 1", "belongs after .data"},
      {".data d\n.descriptor byts=1\n.code\nhalt",
       "test.s:2:13: unknown option 'byts'; did you mean 'bytes'?"},
      {".scratch a, 9\n.scratch b, 9, at=a + 8\nhalt", "test.s:2:10: regions 'a' and 'b' overlap"},
      {".input x, u8, [1], scale=0\nhalt", "test.s:1:8: region 'x': its scale must be above 0"},
      {".entry 0\n.entry 0\nhalt", "test.s:2:8: this thread already has an entry"},
      {".include \"absent.s\"", "test.s:1:10: absent.s: cannot read"},
      {".version 2", "assembly version 2 is unknown"},
      {"# nothing", "no code"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(error_in(text), HasSubstr(message));
}

}  // namespace
}  // namespace hexlane::test

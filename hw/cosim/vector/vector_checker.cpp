#include "hw/cosim/vector/vector_checker.h"

#include <ranges>
#include <set>

namespace hexlane::cosim {
namespace {

using StepKind = model::VectorStep::Kind;

// The lanes of the result, as the table's meaning has them ("d.uh = ..."), or else the mnemonic.
int64_t lane_bytes_of(const OpInfo& op) {
  std::string_view type = op.mnemonic.substr(op.mnemonic.rfind('.') + 1);
  const std::string_view result = op.meaning.substr(op.meaning.starts_with("odd(") ? 4 : 0);
  if (result.starts_with("d.") || result.starts_with("x."))
    type = result.substr(2, result.find_first_of(" [)") - 2);
  if (type == "h" || type == "uh" || type == "hf") return 2;
  return type == "w" || type == "uw" || type == "sf" ? 4 : 1;
}

std::string register_name(int slot) {
  return slot < kVectorRegisters ? fmt::format("v{}", slot) : fmt::format("q{}", slot - kVectorRegisters);
}

Bytes unpack_predicate(std::span<const uint8_t> bits) {
  Bytes bytes(bits.size());
  for (size_t at = 0; at < bytes.size(); ++at) bytes[at] = ((bits[at / 8] >> (at % 8)) & 1) != 0 ? 0xff : 0;
  return bytes;
}

std::string format_lane(std::span<const uint8_t> lane, bool is_predicate) {
  std::string text = is_predicate ? "0b" : "0x";
  for (size_t at = lane.size(); at-- > 0;)
    text += is_predicate ? fmt::format("{}", lane[at] & 1) : fmt::format("{:02x}", lane[at]);
  return text;
}

bool is_store(const model::VectorStep& step) {
  return step.kind == StepKind::kStore || step.kind == StepKind::kStoreWhere ||
         step.kind == StepKind::kScatter;
}

}  // namespace

VectorChecker::VectorChecker(model::Run& run, int64_t core, Fail fail)
    : run_(run), tcm_(run.memory.tcm(core)), bytes_(run.machine.vector.bytes), fail_(std::move(fail)) {}

void VectorChecker::offer(const model::VectorSubstitute::Offer& offer) {
  offered_ = {taken_, offer.packet, offer.layer};
  const model::DecodedPacket& packet = run_.packets[offer.packet];
  if (const auto& extract = packet.extract) {
    const int64_t byte = offer.scalars[extract->fields[2]];
    extracts_.push_back({offered_, extract->fields[0], (byte & (bytes_ - 1)) / 4,
                         extract_word(&file_[extract->fields[1] * bytes_], byte, bytes_)});
  }
  for (const model::VectorStep& step : packet.vector_steps) {
    const auto execute = [&] {
      model::execute_step(step, file_.data(), bytes_, offer.scalars, tcm_, offer.ranges);
    };
    if (is_store(step)) {
      expect_store(step, offer.ranges[step.access], execute);
    } else {
      execute();
    }
  }
  for (const Instruction& instruction : run_.program.packets[offer.packet].instructions) {
    for_each_bit(registers_written(instruction).vector, [&](int slot) {
      const uint8_t* value = &file_[slot * bytes_];
      results_.push_back({offered_, instruction.op, slot, Bytes(value, value + bytes_)});
    });
  }
}

void VectorChecker::take() {
  ++taken_;
  recent_.push_front(offered_);
  if (recent_.size() > kPacketsRemembered) recent_.pop_back();
}

std::vector<VectorChecker::Piece> VectorChecker::pieces_of(const model::VectorStep& store,
                                                           Interval range) const {
  if (store.kind == StepKind::kStore) return {{range.begin, 0, range.size()}};
  std::vector<Piece> pieces;
  const int64_t lane_bytes = store.kind == StepKind::kScatter ? store.immediate : 1;
  for (int64_t at = 0; at < bytes_; at += lane_bytes) {
    if (store.kind == StepKind::kScatter) {
      int64_t offset = 0;
      std::memcpy(&offset, &file_[store.inputs[0] + at], lane_bytes);
      if (offset + lane_bytes <= range.size()) pieces.push_back({range.begin + offset, at, lane_bytes});
    } else if (file_[store.inputs[1] + at] != 0) {
      pieces.push_back({range.begin + at, at, 1});
    }
  }
  return pieces;
}

// The store is undone, since it is the thread that makes it, when the packet issues.
void VectorChecker::expect_store(const model::VectorStep& store, Interval range,
                                 const std::function<void()>& execute) {
  const std::vector<Piece> pieces = pieces_of(store, range);
  const bool scatters = store.kind == StepKind::kScatter;
  auto writer = std::make_shared<Writer>(offered_);
  writer->lane_of = [pieces, lane_bytes = scatters ? store.immediate : 1](int64_t address) {
    const auto piece = std::ranges::find_if(std::views::reverse(pieces), [&](const Piece& one) {
      return address >= one.address && address < one.address + one.bytes;
    });
    return fmt::format("lane {}", (piece->first_byte + address - piece->address) / lane_bytes);
  };
  Bytes before(bytes_);
  for (const Piece& piece : pieces) std::memcpy(&before[piece.first_byte], tcm_ + piece.address, piece.bytes);
  execute();
  if (scatters) {
    expect_scattered(writer, pieces, &file_[store.inputs[1]]);
  } else {
    for (const Piece& piece : pieces)
      writes_.expect(writer, piece.address, {tcm_ + piece.address, static_cast<size_t>(piece.bytes)});
  }
  for (const Piece& piece : pieces) {
    for (auto contest = contests_.lower_bound(piece.address);
         contest != contests_.end() && contest->first < piece.address + piece.bytes; ++contest) {
      contest->second.last_writer = writer;
      contest->second.expected = tcm_[contest->first];
    }
  }
  for (const Piece& piece : pieces) std::memcpy(tcm_ + piece.address, &before[piece.first_byte], piece.bytes);
}

void VectorChecker::expect_scattered(const std::shared_ptr<const Writer>& writer,
                                     std::span<const Piece> lanes, const uint8_t* values) {
  std::set<int64_t> written;
  for (size_t number = lanes.size(); number-- > 0;) {
    const Piece& lane = lanes[number];
    for (int64_t at = 0; at < lane.bytes; ++at) {
      const int64_t address = lane.address + at;
      if (written.insert(address).second) {
        writes_.expect(writer, address, {tcm_ + address, 1});
      } else {
        contests_[address].replaced.push_back(values[lane.first_byte + at]);
      }
    }
  }
}

void VectorChecker::land(int64_t address, uint8_t value) {
  const std::optional<ExpectedWrites::Difference> difference = writes_.land(address, value);
  if (const auto contest = contests_.find(address); contest != contests_.end()) {
    contest->second.landed = value;
    Bytes& replaced = contest->second.replaced;
    if (const auto lane = std::ranges::find(replaced, value); difference && lane != replaced.end()) {
      replaced.erase(lane);
      return;
    }
  }
  if (difference) fail_(difference->writer ? difference->writer.get() : last_offer(), difference->what);
}

void VectorChecker::end_accesses() {
  if (const auto writer = writes_.oldest(); writer && writer->number < taken_)
    fail_(writer.get(), "the packet is taken and accessing_o is low, but " + writes_.describe_oldest());
  if (offered_.number == taken_) return;
  for (const auto& [address, contest] : contests_) {
    if (contest.landed == contest.expected) continue;
    fail_(contest.last_writer.get(),
          fmt::format("{}, address {:#x}: expected {:#04x}, RTL left a lower lane's {:#04x}",
                      contest.last_writer->lane_of(address), address, contest.expected, contest.landed));
  }
  contests_.clear();
}

void VectorChecker::retire(int64_t packet_number, int slot, std::span<const uint8_t> data) {
  const auto has_number = [&](const Writer& packet) {
    return packet.number % (1 << kPacketNumberBits) == packet_number;
  };
  const auto result = std::ranges::find_if(
      results_, [&](const Result& one) { return has_number(one.packet) && one.slot == slot; });
  if (result == results_.end() || result->packet.number >= taken_) {
    const auto recent = std::ranges::find_if(recent_, has_number);
    fail_(recent == recent_.end() ? nullptr : &*recent,
          fmt::format("spurious retirement: {} is not awaited with retire_packet_o at {}",
                      register_name(slot), packet_number));
    return;
  }
  if (slot < kVectorRegisters) {
    compare(*result, data);
  } else {
    compare(*result, unpack_predicate(data));
  }
  results_.erase(result);
}

void VectorChecker::compare(const Result& result, std::span<const uint8_t> data) const {
  const auto wrong = std::ranges::mismatch(result.value, data).in1;
  if (wrong == result.value.end()) return;
  const int64_t width = lane_bytes_of(info(result.op));
  const int64_t lane = (wrong - result.value.begin()) / width;
  const auto text = [&](std::span<const uint8_t> vector) {
    return format_lane(vector.subspan(lane * width, width), result.slot >= kVectorRegisters);
  };
  fail_(&result.packet,
        fmt::format("{} of `{}`, lane {}: expected {}, RTL gave {}", register_name(result.slot),
                    info(result.op).mnemonic, lane, text(result.value), text(data)));
}

void VectorChecker::return_extract(int32_t value) {
  if (extracts_.empty() || extracts_.front().packet.number >= taken_) {
    fail_(nullptr, "spurious retirement: extract_valid_o is high, but no `vextract` is awaited");
    return;
  }
  const Extract& extract = extracts_.front();
  if (value != extract.value) {
    fail_(&extract.packet,
          fmt::format("r{} of `vextract`, lane {}: expected {:#010x}, RTL gave {:#010x}", extract.destination,
                      extract.lane, static_cast<uint32_t>(extract.value), static_cast<uint32_t>(value)));
  }
  extracts_.pop_front();
}

uint32_t VectorChecker::awaited_scalars() const {
  uint32_t mask = 0;
  for (const Extract& extract : extracts_) mask |= 1U << extract.destination;
  return mask;
}

void VectorChecker::fail_if_owed(std::string_view symptom) const {
  if (const auto writer = writes_.oldest(); writer && writer->number < taken_)
    fail_(writer.get(), fmt::format("{}, and {}", symptom, writes_.describe_oldest()));
  if (!results_.empty() && results_.front().packet.number < taken_) {
    fail_(&results_.front().packet,
          fmt::format("{}, and {} has not retired", symptom, register_name(results_.front().slot)));
  }
  if (!extracts_.empty() && extracts_.front().packet.number < taken_) {
    fail_(&extracts_.front().packet,
          fmt::format("{}, and r{} has not been returned", symptom, extracts_.front().destination));
  }
}

}  // namespace hexlane::cosim

// What is linked into every algorithm. The core starts afresh at skerry_cc_start for each job.
#include "hw/abi/abi.h"
#include "sw/firmware/congestion/congestion.h"
#include "sw/firmware/congestion/layout.h"
#include "sw/firmware/core.h"

using namespace skerry;
using namespace skerry::congestion_runtime;
using abi::CongestionWord;
using firmware::AddressOf;
using firmware::At;

extern "C" {
// From the linker script.
extern uint32_t skerry_cc_counters[], skerry_cc_counters_end[];
extern uint32_t skerry_cc_zeros[], skerry_cc_zeros_end[];
extern void (*skerry_cc_constructors[])(), (*skerry_cc_constructors_end[])();

__attribute__((section(".skerry_mailbox"), used)) Mailbox skerry_cc_mailbox = {.version = kVersion};
}

namespace {

constexpr uint32_t Offset(CongestionWord word) { return 4 * static_cast<uint32_t>(word); }
constexpr uint32_t Bit(abi::CongestionEvent type) { return 1U << static_cast<uint32_t>(type); }

uint32_t Load(CongestionWord word) { return firmware::Load(abi::kCongestionWords + Offset(word)); }
void Store(CongestionWord word, uint32_t value) {
  firmware::Store(abi::kCongestionWords + Offset(word), value);
}

// The public header stands alone, so it repeats these.
static_assert(SKERRY_CC_FULL_RATE == abi::kFullRate && SKERRY_CC_LEAST_RATE == abi::kLeastRate);
static_assert(SKERRY_CC_CONTEXT_BYTES == abi::kCongestionContextBytes);
static_assert(SKERRY_CC_START == Bit(abi::CongestionEvent::kStart) &&
              SKERRY_CC_RAISED == Bit(abi::CongestionEvent::kRaised) &&
              SKERRY_CC_CNP == Bit(abi::CongestionEvent::kCnp) &&
              SKERRY_CC_TRANSMIT == Bit(abi::CongestionEvent::kTransmit) &&
              SKERRY_CC_ACK == Bit(abi::CongestionEvent::kAck) &&
              SKERRY_CC_NACK == Bit(abi::CongestionEvent::kNack) &&
              SKERRY_CC_ROUND_TRIP == Bit(abi::CongestionEvent::kRoundTrip) &&
              SKERRY_CC_ACK_SENT == Bit(abi::CongestionEvent::kAckSent) &&
              SKERRY_CC_TIMER == Bit(abi::CongestionEvent::kTimer));
static_assert(sizeof(skerry_cc_event) == Offset(CongestionWord::kJob));
static_assert(sizeof(skerry_cc_results) ==
              Offset(CongestionWord::kDone) - Offset(CongestionWord::kResults));
static_assert(sizeof(void*) != sizeof(Address) ||
              sizeof(skerry_cc_description) == sizeof(Description));

uint32_t first_events;

void Zero(uint32_t* word, const uint32_t* end) {
  while (word != end) {
    *word++ = 0;
  }
}

void Exchange(Change& change) {
  const uint32_t value = firmware::Load(change.variable);
  firmware::Store(change.variable, change.value);
  change.value = value;
}

const char* Start() {
  Zero(skerry_cc_zeros, skerry_cc_zeros_end);
  for (auto* constructor = skerry_cc_constructors; constructor != skerry_cc_constructors_end;
       ++constructor) {
    (*constructor)();
  }
  first_events = skerry_cc_init();
  return skerry_cc_set_parameters();
}

const char* Call() {
  Mailbox& mailbox = skerry_cc_mailbox;
  if (mailbox.request == Request::kClearCounters) {
    Zero(skerry_cc_counters, skerry_cc_counters_end);
    return nullptr;
  }
  for (uint32_t i = 0; i < mailbox.change_count; ++i) {
    Exchange(mailbox.changes[i]);
  }
  const char* refusal = skerry_cc_set_parameters();
  // Backwards, in case one parameter was given twice.
  for (uint32_t i = mailbox.change_count; refusal != nullptr && i > 0; --i) {
    Exchange(mailbox.changes[i - 1]);
  }
  return refusal;
}

[[noreturn]] void End(CongestionWord how, uint32_t value) {
  for (;;) {
    Store(how, value);
  }
}

}  // namespace

extern "C" {

// skerry_cc_builtin changes the code under the core's feet, and the data with it. That works as
// these instructions are the same in every slot, but for the targets of the three last jumps.
// A pointer to the caller's own data would then be one to the built-in's, so it is a fault.
__attribute__((naked, section(".skerry_start"))) void skerry_cc_start() {
  asm(R"(
    .option push
    .option norelax
    lui sp, %0
    j 2f
    .globl skerry_cc_builtin
    .type skerry_cc_builtin, @function
  skerry_cc_builtin:
    lui t0, %3
    bltu a0, t0, 4f
    bltu a1, t0, 4f
    bltu a2, t0, 4f
    addi sp, sp, -16
    sw ra, 0(sp)
    lui t0, %1
    sw t0, %2(t0)
    lw t1, %2(t0)
    beqz t1, 1f
    jal 3f
    lui t0, %1
    sw zero, %2(t0)
  1:
    lw ra, 0(sp)
    addi sp, sp, 16
    ret
  4:
    j skerry_cc_builtin_given_static_data
  2:
    j skerry_cc_run
  3:
    j skerry_cc_govern
    .option pop
  )"
      :
      : "n"(abi::kCongestionContext / abi::kPageBytes),
        "n"(abi::kCongestionWords / abi::kPageBytes), "n"(Offset(CongestionWord::kBorrow)),
        "n"(abi::kCoreMemory / abi::kPageBytes + 1));
}

// The report of the fault names this function.
__attribute__((used)) void skerry_cc_builtin_given_static_data() { __builtin_trap(); }

__attribute__((used)) void skerry_cc_govern(void* context, const skerry_cc_event* event,
                                            skerry_cc_results* results) {
  if (event->type == SKERRY_CC_START) {
    results->events |= first_events;
  }
  skerry_cc_algorithm(context, event, results);
}

[[noreturn]] __attribute__((used)) void skerry_cc_run() {
  const auto job = static_cast<abi::CongestionCommand>(Load(CongestionWord::kJob));
  if (job != abi::CongestionCommand::kNone) {
    const char* refusal = job == abi::CongestionCommand::kStart ? Start() : Call();
    skerry_cc_mailbox.refusal = AddressOf(refusal);
    End(CongestionWord::kDone, AddressOf(refusal));
  }
  auto* context = &At<uint32_t>(abi::kCongestionContext);
  const auto& event = At<skerry_cc_event>(abi::kCongestionWords);
  if (event.type == SKERRY_CC_START) {
    Zero(context, context + SKERRY_CC_CONTEXT_BYTES / sizeof *context);
  }
  skerry_cc_govern(
      context, &event,
      &At<skerry_cc_results>(abi::kCongestionWords + Offset(CongestionWord::kResults)));
  End(CongestionWord::kDone, 0);
}

__attribute__((weak)) uint32_t skerry_cc_init() { return SKERRY_CC_EVERY_EVENT; }
__attribute__((weak)) const char* skerry_cc_set_parameters() { return nullptr; }

void skerry_cc_raise(uint32_t flow, uint16_t code) {
  if (flow >> abi::kQpIndexBits == 0) {
    Store(CongestionWord::kRaise, abi::RaiseWord().set_flow(flow).set_code(code).words[0]);
  }
}

uint32_t skerry_cc_now_ns() { return Load(CongestionWord::kNow); }

uint32_t skerry_cc_link_mbps() {
  const uint32_t byte_time = Load(CongestionWord::kByteTime);
  return byte_time == 0 ? 0 : ((8000U << abi::kByteTimeBits) + byte_time / 2) / byte_time;
}

uint32_t skerry_cc_rate_of_mbps(uint32_t mbps) {
  constexpr uint32_t kDivisor = (8000U << abi::kByteTimeBits) / abi::kFullRate;
  const uint64_t product = uint64_t{mbps} * Load(CongestionWord::kByteTime);
  return product >= uint64_t{kDivisor} * abi::kFullRate ? abi::kFullRate
                                                        : static_cast<uint32_t>(product) / kDivisor;
}

void skerry_cc_abort(uint32_t code) { End(CongestionWord::kAbort, code); }

}  // extern "C"

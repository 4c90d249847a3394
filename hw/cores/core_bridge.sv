// Gives a load or a store of a core, or of the host, to whatever lies at its address. One access
// per cycle to memory; any other takes two. An access that nothing answers is
// never taken, and raises wild_o. Every output but data_o depends combinationally on the request.
module core_bridge
  import abi_pkg::*;
  import cores_pkg::*;
  import rv32_pkg::*;
#(
  parameter int unsigned CoreIndex = 0,
  parameter bit          IsCore    = 1'b1  // The host runs no thread.
) (
  input logic        clk_i,
  input logic        rst_ni,
  input logic [63:0] time_ns_i,
  input logic [7:0]  owner_page_i,

  input  logic         valid_i,
  output logic         ready_o,
  input  bus_request_t request_i,
  output word_t        data_o,
  output logic         wild_o,

  output logic         access_valid_o,
  input  logic         access_ready_i,
  output word_access_t access_o,
  input  logic [63:0]  word_i,

  output logic    help_valid_o,
  input  logic    help_done_i,
  output help_t   help_o,
  input  thread_t help_answer_i,  // With help_done_i.
  input  logic    thread_due_i,

  output logic    in_thread_o,
  output thread_t thread_o,
  output logic    asleep_o,
  output logic    feeds_watchdog_o,
  output logic    aborts_o
);
  typedef enum logic [1:0] {
    FromLowHalf,
    FromHighHalf,
    FromAnswer,
    FromLatch
  } source_e;

  typedef enum logic [1:0] {
    ToNobody,
    ToMemory,
    ToServices,
    ToBridge
  } target_e;

  target_e target;
  source_e source_q;
  word_t address, answer_q, stored_low_q, loaded_high_q, time_high_q;
  logic [5:0] register;
  logic write, high_half, is_event, wants_thread, latches_q, served_q, ends_thread_q;

  function automatic target_e register_target();
    if (register >= CoreRegisterLock) return ToServices;
    if (register <= 6'(DoorbellCqArmSolicited)) return write ? ToServices : ToNobody;
    case (register)
      CoreRegisterNextThread: return IsCore && !write ? ToServices : ToNobody;
      CoreRegisterNotify, CoreRegisterWatch: return write ? ToServices : ToNobody;
      CoreRegisterWatchdog: return write ? ToBridge : ToNobody;
      CoreRegisterCoreIndex, CoreRegisterTimeLow, CoreRegisterTimeHigh:
      return write ? ToNobody : ToBridge;
      default: return ToNobody;
    endcase
  endfunction

  function automatic help_e help_kind();
    if (register >= CoreRegisterLock) return write ? HelpUnlock : HelpLock;
    case (register)
      CoreRegisterNextThread: return in_thread_o ? HelpEndThread : HelpTakeThread;
      CoreRegisterNotify:     return HelpNotify;
      CoreRegisterWatch:      return HelpWatch;
      default:                return HelpRing;
    endcase
  endfunction

  assign address   = request_i.address;
  assign write     = request_i.write;
  assign register  = address[7:2];
  assign high_half = address[2];
  assign is_event  = request_i.space == SpaceEvents;

  always_comb begin
    target = ToNobody;
    if (valid_i) begin
      unique case (request_i.space)
        SpaceMemory:    target = ToMemory;
        // An event's first half is kept here on the way in, and its second on the way out.
        SpaceEvents:    target = high_half == write ? ToMemory : ToBridge;
        SpaceRegisters: target = register_target();
        SpaceNone:      target = ToNobody;
      endcase
    end
  end

  assign wild_o           = valid_i && target == ToNobody;
  assign aborts_o         = write && address == CoreRegisters + 4 * 32'(CoreRegisterAbort);
  assign wants_thread     = target == ToServices && register == CoreRegisterNextThread;
  assign asleep_o         = wants_thread && !in_thread_o;
  assign feeds_watchdog_o = target == ToBridge && !is_event && write;

  assign access_valid_o = valid_i
      && (request_i.space == SpaceMemory || (is_event && high_half == write));
  assign access_o = '{
          write: write,
          is_event: is_event,
          fills_line: 1'b0,
          line: address[OffsetBits-1:6],
          word: address[5:3],
          strobe: is_event ? '1 : high_half ? {request_i.lanes, 4'd0} : {4'd0, request_i.lanes},
          data: {request_i.data, is_event ? stored_low_q : request_i.data}
      };

  assign help_valid_o = target == ToServices && (!asleep_o || thread_due_i);
  assign help_o = '{
          kind: help_kind(),
          index: register[4:0],
          page: owner_page_i,
          data: write ? request_i.data : 32'(thread_o)
      };

  assign ready_o = served_q || access_ready_i || (help_done_i && !ends_thread_q);

  always_comb begin
    unique case (source_q)
      FromLowHalf:  data_o = word_i[31:0];
      FromHighHalf: data_o = word_i[63:32];
      FromAnswer:   data_o = answer_q;
      FromLatch:    data_o = loaded_high_q;
    endcase
  end

  always_ff @(posedge clk_i) begin
    latches_q     <= 1'b0;
    served_q      <= rst_ni && target == ToBridge && !served_q;
    ends_thread_q <= wants_thread && in_thread_o;
    if (latches_q) loaded_high_q <= word_i[63:32];
    if (valid_i) begin
      if (target == ToMemory) begin
        source_q  <= high_half ? FromHighHalf : FromLowHalf;
        latches_q <= is_event && !write && access_ready_i;
      end else source_q <= is_event ? FromLatch : FromAnswer;

      if (target == ToServices) answer_q <= 32'(help_answer_i);
      else if (register == CoreRegisterTimeLow) answer_q <= time_ns_i[31:0];
      else answer_q <= register == CoreRegisterTimeHigh ? time_high_q : CoreIndex;

      if (target == ToBridge && is_event && write) stored_low_q <= request_i.data;
      if (target == ToBridge && !is_event && register == CoreRegisterTimeLow) begin
        time_high_q <= time_ns_i[63:32];
      end
      if (wants_thread && help_done_i) begin
        in_thread_o <= !in_thread_o;
        if (!in_thread_o) thread_o <= help_answer_i;
      end
    end
    if (!rst_ni) in_thread_o <= 1'b0;
  end
endmodule

// Keeps the completion queues' contexts, and gives each completion its place. One completion,
// doorbell or command per cycle; a completion reaches write_* in three. The pipeline never stalls,
// so a failed write can be recorded even while the write port is full.
// doorbell_ready_o depends combinationally on the doorbell, the command and failed_i.
module completion_queues
  import abi_pkg::*;
  import engine_pkg::*;
  import host_pkg::*;
#(
  parameter int unsigned NumCqs = 1024
) (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic [31:0] time_ns_i,
  input  logic [63:0] clock_ns_i,

  input  logic        request_valid_i,
  output logic        request_ready_o,
  input  cq_request_t request_i,
  input  logic        doorbell_valid_i,
  output logic        doorbell_ready_o,
  input  doorbell_t   doorbell_i,

  // A command stays until it is answered.
  input  logic            create_i,
  input  logic            destroy_i,
  input  logic            move_i,
  input  logic            inspect_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input  cq_config_t      config_i,
  /* verilator lint_on UNUSEDSIGNAL */
  output logic            answer_valid_o,
  output command_result_e answer_o,
  output cq_report_t      report_o,

  // A write to this queue has failed. One cycle later, overrun_o says if that is news.
  input  logic failed_i,
  input  cq_t  failed_cq_i,
  output logic overrun_o,
  output cq_t  overrun_cq_o,

  output logic      write_valid_o,
  input  logic      write_ready_i,
  output cq_write_t write_o,

  output counts_t counts_o,
  output logic    busy_o
);
  localparam int unsigned Writes = 4;
  typedef logic [CqIndexBits-1:0] index_t;

  typedef enum logic [2:0] {
    TaskNone,
    TaskFail,
    TaskCommand,
    TaskDoorbell,
    TaskRequest
  } task_e;

  typedef struct packed {
    logic [51:0] ring_page;
    logic [4:0]  entries_log2;
    logic [7:0]  owner_page;
  } layout_t;

  typedef struct packed {
    logic   exists;
    logic   failed;
    logic   armed;            // The next completion raises an event.
    logic   armed_solicited;  // The next urgent one does: solicited, or an error.
    index_t producer;
    index_t consumer;
    index_t quiet;  // Completions since the last urgent one. It stops at the largest queue's size.
  } state_t;

  // ---- Choose a task, and read its queue's context ----

  cq_request_t request;
  /* verilator lint_off UNUSEDSIGNAL */
  cq_request_t request_q;  // Its queue is in cq_q.
  /* verilator lint_on UNUSEDSIGNAL */
  task_e task_d, task_q;
  cq_t cq_d, cq_q;
  logic [7:0] page_q;
  index_t     index_q;
  logic [31:0] age_q;  // Of a frame. Like the clock, it is that of the cycle before.
  logic [$clog2(Writes):0] waiting_q;
  doorbell_e  kind_q;
  logic request_valid, arm, has_room, doorbell_turn_q;

  small_fifo #(.T(cq_request_t)) u_requests (
    .clk_i,
    .rst_ni,
    .in_valid_i (request_valid_i),
    .in_ready_o (request_ready_o),
    .in_i       (request_i),
    .out_valid_o(request_valid),
    .out_ready_i(task_d == TaskRequest),
    .out_o      (request)
  );

  // Room for the write of this task, and of the one before it.
  assign has_room = 32'(waiting_q) < Writes - 1;
  assign arm      = doorbell_i.kind != DoorbellCqConsumed;

  always_comb begin
    task_d = TaskNone;
    cq_d   = request.cq;
    if (failed_i) begin
      task_d = TaskFail;
      cq_d   = failed_cq_i;
    end else if (create_i || destroy_i || move_i || inspect_i) begin
      // Nothing follows a command directly, as layouts are not forwarded.
      if (task_q != TaskCommand) task_d = TaskCommand;
      cq_d = config_i.cq;
    end else if (request_valid && has_room && !(doorbell_valid_i && doorbell_turn_q)) begin
      task_d = TaskRequest;
    end else if (doorbell_valid_i && (has_room || !arm)) begin
      task_d = TaskDoorbell;
      cq_d   = doorbell_i.word.target;
    end
  end

  assign doorbell_ready_o = task_d == TaskDoorbell;

  always_ff @(posedge clk_i) begin
    task_q <= rst_ni ? task_d : TaskNone;
    cq_q   <= cq_d;
    if (task_d == TaskRequest) begin
      request_q <= request;
      age_q     <= request.kind == CompletionKindFrame ? time_ns_i - request.immediate : '0;
    end
    if (task_d == TaskDoorbell) begin
      page_q  <= doorbell_i.page;
      index_q <= doorbell_i.word.index;
      kind_q  <= doorbell_i.kind;
    end
    if (!rst_ni || task_d == TaskDoorbell) doorbell_turn_q <= 1'b0;
    else if (task_d == TaskRequest) doorbell_turn_q <= 1'b1;
  end

  // ---- Do it ----

  layout_t layout;
  state_t state, state_d;
  receipt_t receipt;
  index_t used, untaken, place;
  logic in_range, exists, is_completion, urgent, store, bad_doorbell, push, write_fits;

  ram #(.T(layout_t), .Depth(NumCqs), .IndexBits($bits(cq_t))) u_layouts (
    .clk_i,
    .write_i(answer_valid_o && (create_i || move_i) && answer_o == CommandResultOk),
    .write_index_i(cq_q),
    .write_data_i('{
        ring_page: config_i.ring[63:12],
        entries_log2: config_i.entries_log2,
        owner_page: move_i ? layout.owner_page : config_i.owner_page
    }),
    .read_i(task_d != TaskNone),
    .read_index_i(cq_d),
    .read_data_o(layout)
  );

  cleared_ram #(.T(state_t), .Depth(NumCqs), .IndexBits($bits(cq_t))) u_states (
    .clk_i,
    .rst_ni,
    .write_i      (store),
    .write_index_i(cq_q),
    .write_data_i (state_d),
    .read_i       (task_d != TaskNone),
    .read_index_i (cq_d),
    .read_data_o  (state)
  );

  assign in_range       = 32'(cq_q) < NumCqs;
  assign exists         = in_range && state.exists;
  assign used           = state.producer - state.consumer;
  assign untaken        = state.producer - index_q;
  assign is_completion  = !request_q.barrier && !request_q.announces;
  assign urgent         = request_q.solicited || request_q.status != StatusSuccess;
  assign place          = state.producer & ~({CqIndexBits{1'b1}} << layout.entries_log2);
  assign answer_valid_o = task_q == TaskCommand;
  assign overrun_o      = task_q == TaskFail && exists && !state.failed;
  assign overrun_cq_o   = cq_q;

  always_comb begin
    if (!in_range) answer_o = CommandResultOutOfRange;
    else if (destroy_i || inspect_i) begin
      answer_o = state.exists ? CommandResultOk : CommandResultNotFound;
    end else if (32'(config_i.entries_log2) > MaxCqLog2 || config_i.ring[11:0] != '0) begin
      answer_o = CommandResultOutOfRange;
    end else if (create_i) answer_o = state.exists ? CommandResultExists : CommandResultOk;
    else if (!state.exists) answer_o = CommandResultNotFound;
    else if (used > index_t'(1) << config_i.entries_log2) answer_o = CommandResultBusy;
    else answer_o = CommandResultOk;
  end

  always_comb begin
    state_d      = state;
    store        = 1'b0;
    push         = 1'b0;
    bad_doorbell = 1'b0;
    receipt = '{
        event_kind: request_q.event_kind,
        cq: cq_q,
        qp: qp_t'(request_q.qpn),
        default: 1'b0
    };
    case (task_q)
      TaskFail: begin
        store          = exists;
        state_d.failed = 1'b1;
      end
      TaskCommand: begin
        store = answer_o == CommandResultOk && (create_i || destroy_i);
        state_d = '{
            exists: create_i,
            producer: config_i.first_index,
            consumer: config_i.first_index,
            default: '0
        };
      end
      TaskDoorbell: begin
        store = exists && page_q == layout.owner_page && index_t'(index_q - state.consumer) <= used;
        bad_doorbell = !store;
        if (kind_q == DoorbellCqConsumed) state_d.consumer = index_q;
        // If the completion has been made already, the event queues up behind its write.
        if (kind_q == DoorbellCqArm) begin
          state_d.armed    = 1'b1;
          receipt.notifies = index_q != state.producer;
        end
        if (kind_q == DoorbellCqArmSolicited) begin
          state_d.armed_solicited = 1'b1;
          receipt.notifies        = state.quiet < untaken;
        end
        push = store && receipt.notifies;
      end
      TaskRequest: begin
        push  = 1'b1;
        store = is_completion && exists && !state.failed;
        receipt.barrier   = request_q.barrier;
        receipt.announces = request_q.announces;
        receipt.overruns  = store && used[layout.entries_log2];
        receipt.writes    = store && !receipt.overruns;
        receipt.lost      = is_completion && !receipt.writes;
        receipt.notifies  = receipt.writes && (state.armed || (state.armed_solicited && urgent));
        state_d.failed    = receipt.overruns;
        if (receipt.writes) begin
          state_d.producer = state.producer + 1'b1;
          state_d.quiet    = urgent ? '0 : state.quiet + index_t'(!state.quiet[MaxCqLog2]);
        end
      end
      default: ;
    endcase
    if (receipt.notifies) {state_d.armed, state_d.armed_solicited} = '0;
  end

  small_fifo #(.T(cq_write_t), .Depth(Writes)) u_writes (
    .clk_i,
    .rst_ni,
    .in_valid_i(push),
    .in_ready_o(write_fits),
    .in_i('{
        slot: {layout.ring_page, 7'd0} + 59'(place),
        entry: '{
            qpn: request_q.qpn,
            kind: request_q.kind,
            status: request_q.status,
            index: request_q.index,
            solicited: request_q.solicited,
            length: request_q.length,
            immediate: request_q.kind == CompletionKindFrame ? '0 : request_q.immediate,
            timestamp: clock_ns_i - 64'(age_q),
            source_qpn: request_q.source_qpn,
            local_address: request_q.local_address,
            phase: !state.producer[layout.entries_log2],
            default: '0
        },
        receipt: receipt
    }),
    .out_valid_o(write_valid_o),
    .out_ready_i(write_ready_i),
    .out_o(write_o)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) waiting_q <= '0;
    else if (push != (write_valid_o && write_ready_i)) begin
      waiting_q <= push ? waiting_q + 1'b1 : waiting_q - 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) report_o <= '0;
    else if (answer_valid_o && inspect_i)
      report_o <= '{used: used, failed: state.failed, default: '0};
  end

  assign counts_o = '{bad_cq_doorbells: bad_doorbell, default: 1'b0};
  assign busy_o   = request_valid || write_valid_o;

  always_ff @(posedge clk_i) begin
    if (rst_ni && push) WritesHaveRoom_A : assert (write_fits);
  end
endmodule

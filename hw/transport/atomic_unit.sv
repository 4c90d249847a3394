// Executes one atomic at a time, and keeps its result for a duplicate in the second half of a unit
// of the QP's response ring. A duplicate's result is searched for there, newest first.
// The inputs hold from start_i until taken_i, and every earlier write has been answered.
module atomic_unit
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  qp_update_t  update_i,
  input  logic        start_i,
  input  deed_e       deed_i,
  input  qp_t         qp_i,
  input  psn_t        psn_i,
  input  address_t    address_i,
  input  atomic_job_t job_i,
  output logic        read_valid_o,
  input  logic        read_ready_i,
  output line_read_t  read_o,
  input  logic        line_valid_i,
  input  line_t       line_i,
  output logic        write_valid_o,
  input  logic        write_ready_i,
  output scatter_t    write_o,
  output logic        done_o,
  input  logic        taken_i,
  output logic        found_o,
  output logic        failed_o,  // The host refused a read.
  output logic [63:0] value_o,
  output counts_t     counts_o
);
  localparam int unsigned ResultOffset = $bits(send_header_t);

  typedef struct packed {
    psn_t        psn;
    logic [63:0] value;
  } result_t;

  typedef struct packed {
    read_count_t next;  // Counts results.
    read_count_t kept;
  } context_t;

  typedef enum logic [2:0] {
    Idle,
    Begin,
    Read,
    Compute,
    WriteTarget,
    WriteResult,
    Done
  } step_e;

  step_e step_q;
  context_t stored;
  read_count_t capacity, place_q, to_ask_q, awaited_q;
  result_t result;
  logic [63:0] written_q;
  logic replays, asks, keeps;
  logic [57:0] result_line;

  logic unused;
  assign unused = ^update_i;

  assign replays     = deed_i == DeedReplay;
  assign result      = line_i.data[ResultOffset+:$bits(result_t)];
  assign asks        = step_q == Read && to_ask_q != '0 && !found_o && !read_valid_o;
  assign keeps       = step_q == WriteResult && write_ready_i;
  assign result_line = ring_line(job_i.response_ring, ring_index_t'(place_q), '0);
  // Half the ring is at least the QP's limit of outstanding atomics.
  assign capacity    = job_i.response_ring.log2 > 4'($clog2(MaxReads)) ? read_count_t'(MaxReads)
      : read_count_t'(1) << (job_i.response_ring.log2 - 4'd1);

  always_ff @(posedge clk_i) begin
    if (read_ready_i) read_valid_o <= 1'b0;
    case (step_q)
      Idle: if (start_i) step_q <= Begin;
      Begin: begin
        step_q    <= Read;
        place_q   <= stored.next - read_count_t'(replays);
        to_ask_q  <= replays ? stored.kept : read_count_t'(1);
        awaited_q <= '0;
      end
      Read: begin
        if (asks) begin
          read_valid_o <= 1'b1;
          read_o       <= '{line: replays ? result_line : address_i[63:6], beats: 7'd1};
          place_q      <= place_q - read_count_t'(replays);
          to_ask_q     <= to_ask_q - 1'b1;
        end
        if (asks != line_valid_i) awaited_q <= asks ? awaited_q + 1'b1 : awaited_q - 1'b1;
        if (line_valid_i && !found_o) begin
          found_o  <= line_i.error || !replays || result.psn == psn_i;
          failed_o <= line_i.error;
          value_o  <= replays ? result.value : line_i.data[address_i[5:3]*64+:64];
        end
        if (awaited_q == '0 && (found_o || to_ask_q == '0))
          step_q <= replays || failed_o ? Done : Compute;
      end
      Compute: begin
        written_q <= job_i.operands.swap_or_add + (deed_i == DeedFetchAdd ? value_o : '0);
        step_q <= deed_i == DeedFetchAdd || value_o == job_i.operands.compare ? WriteTarget
            : WriteResult;
      end
      WriteTarget: if (write_ready_i) step_q <= WriteResult;
      WriteResult: if (write_ready_i) step_q <= Done;
      default: ;
    endcase
    if (!rst_ni || taken_i) begin
      step_q   <= Idle;
      found_o  <= 1'b0;
      failed_o <= 1'b0;
    end
    if (!rst_ni) read_valid_o <= 1'b0;
  end

  assign done_o        = step_q == Done;
  assign write_valid_o = step_q inside {WriteTarget, WriteResult};
  assign write_o = '{
      address: step_q == WriteTarget ? address_i : {result_line, 6'(ResultOffset / 8)},
      length: payload_length_t'(step_q == WriteTarget ? AtomicBytes : $bits(result_t) / 8),
      is_literal: 1'b1,
      literal: 256'(result_t'{psn: psn_i, value: step_q == WriteTarget ? written_q : value_o}),
      default: '0
  };

  context_ram #(.T(context_t), .Depth(NumQps)) u_contexts (
    .clk_i,
    .load_i       (update_i.load && update_i.side.responder),
    .load_index_i (update_i.side.qp),
    .load_data_i  ('0),
    .write_i      (keeps),
    .write_index_i(qp_i),
    .write_data_i('{
        next: stored.next + 1'b1,
        kept: stored.kept + read_count_t'(stored.kept != capacity)
    }),
    .read_i       (step_q == Idle && start_i),
    .read_index_i (qp_i),
    .read_data_o  (stored)
  );

  assign counts_o = '{
      rx_atomics: keeps,
      rx_atomic_replays: done_o && taken_i && replays && found_o && !failed_o,
      rx_atomics_forgotten: done_o && taken_i && !found_o,
      default: 1'b0
  };
endmodule

// Holds events until software reads them. Each waits at most once, so the queue never fills.
// Three-cycle latency, one event per cycle. notice_ready_o depends combinationally on
// cq_event_valid_i. Usable 8 * NumQps cycles after reset.
module event_queue
  import abi_pkg::*;
  import engine_pkg::*;
#(
  parameter int unsigned NumQps = 1024
) (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        cq_event_valid_i,
  input  notice_t     cq_event_i,
  input  logic        notice_valid_i,
  output logic        notice_ready_o,
  input  notice_t     notice_i,
  input  logic        take_i,
  output event_word_t event_o  // All zeros when none waits.
);
  localparam int unsigned IndexBits = $clog2(NumQps);

  typedef struct packed {
    event_kind_e          kind;
    logic [IndexBits-1:0] index;
  } id_t;

  notice_t raised;
  id_t     oldest;
  logic    waiting;

  assign notice_ready_o = !cq_event_valid_i;
  assign raised         = cq_event_valid_i ? cq_event_i : notice_i;

  logic unused_several;

  id_queue #(.Ids(2 ** $bits(id_t))) u_waiting (
    .clk_i,
    .rst_ni,
    .push_i     (cq_event_valid_i || notice_valid_i),
    .push_id_i  ({raised.kind, IndexBits'(raised.index)}),
    .out_valid_o(waiting),
    .out_ready_i(take_i),
    .out_id_o   (oldest),
    .several_o  (unused_several)
  );

  always_comb begin
    event_o = '0;
    if (waiting) event_o = '{valid: 1'b1, kind: oldest.kind, index: qp_t'(oldest.index), default: '0};
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && (cq_event_valid_i || notice_valid_i)) begin
      IndexInRange_A : assert (32'(raised.index) < NumQps);
    end
  end
endmodule

// A queue in which each id waits at most once, so that it never fills and never stalls a push.
// Three-cycle latency, one push and one pop per cycle. Usable Ids cycles after reset.
module id_queue #(
  parameter int unsigned Ids    = 2,           // A power of two.
  parameter int unsigned IdBits = $clog2(Ids)  // Bits beyond Ids must be zero.
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  logic              push_i,
  input  logic [IdBits-1:0] push_id_i,
  output logic              out_valid_o,
  input  logic              out_ready_i,
  output logic [IdBits-1:0] out_id_o,
  output logic              several_o  // More than one id waits.
);
  // An id waits while its two toggles differ. That gives each side a write port of its own.
  typedef struct packed {
    logic                   toggle;
    logic [$clog2(Ids)-1:0] id;
  } entry_t;

  logic              push_q;
  logic [IdBits-1:0] push_id_q;
  logic pushed, popped, enqueue, pop, has_room;
  logic [$clog2(Ids):0] count_q;
  entry_t head;

  assign enqueue   = push_q && pushed == popped;
  assign pop       = out_valid_o && out_ready_i;
  assign out_id_o  = IdBits'(head.id);
  assign several_o = count_q > 1;

  always_ff @(posedge clk_i) begin
    push_q <= rst_ni && push_i;
    if (push_i) push_id_q <= push_id_i;
    if (enqueue != pop) count_q <= enqueue ? count_q + 1'b1 : count_q - 1'b1;
    if (!rst_ni) count_q <= '0;
  end

  cleared_ram #(.Depth(Ids), .IndexBits(IdBits)) u_pushed (
    .clk_i,
    .rst_ni,
    .write_i      (enqueue),
    .write_index_i(push_id_q),
    .write_data_i (!pushed),
    .read_i       (push_i),
    .read_index_i (push_id_i),
    .read_data_o  (pushed)
  );

  cleared_ram #(.Depth(Ids), .IndexBits(IdBits)) u_popped (
    .clk_i,
    .rst_ni,
    .write_i      (pop),
    .write_index_i(out_id_o),
    .write_data_i (head.toggle),
    .read_i       (push_i),
    .read_index_i (push_id_i),
    .read_data_o  (popped)
  );

  fifo #(.T(entry_t), .Depth(Ids)) u_order (
    .clk_i,
    .rst_ni,
    .in_valid_i(enqueue),
    .in_ready_o(has_room),
    .in_i      ('{toggle: !pushed, id: push_id_q[$clog2(Ids)-1:0]}),
    .out_valid_o,
    .out_ready_i,
    .out_o     (head)
  );

  always_ff @(posedge clk_i) begin
    if (rst_ni && enqueue) NeverFills_A : assert (has_room);
  end
endmodule

// Sends each read burst of the engine to the host or to the NIC's memory, and keeps the answers of
// each ID in order. A burst for the host passes in no time. One for the memory waits for the host's
// earlier bursts of its ID, and is then answered from the third cycle on, a beat per cycle.
// The engine must always take R. host_rready_o depends on state alone.
module read_router
  import abi_pkg::*;
  import cores_pkg::*;
  import engine_pkg::*;
#(
  parameter int unsigned MemoryBytes = 1 << 20
) (
  input logic clk_i,
  input logic rst_ni,

  input  logic       arvalid_i,
  output logic       arready_o,
  input  logic [2:0] arid_i,
  input  address_t   araddr_i,
  input  logic [5:0] arlen_i,
  output logic       rvalid_o,
  output logic [2:0] rid_o,
  output beat_t      rdata_o,
  output logic [1:0] rresp_o,
  output logic       rlast_o,

  output logic       host_arvalid_o,
  input  logic       host_arready_i,
  input  logic       host_rvalid_i,
  output logic       host_rready_o,
  input  logic [2:0] host_rid_i,
  input  beat_t      host_rdata_i,
  input  logic [1:0] host_rresp_i,
  input  logic       host_rlast_i,

  output logic         read_valid_o,
  input  logic         read_ready_i,
  output memory_line_t read_o,
  input  beat_t        line_i,

  output counts_t counts_o
);
  localparam int unsigned Ids = RingReaders + 1;

  typedef struct packed {
    ticket_t      ticket;
    logic         bad;
    memory_line_t line;
    logic [5:0]   more_beats;
  } waiting_t;

  waiting_t oldest[Ids];
  ticket_t asked_q[Ids], answered_q[Ids];
  /* verilator lint_off UNUSEDSIGNAL */
  place_t   place;
  waiting_t serving;
  /* verilator lint_on UNUSEDSIGNAL */
  waiting_t newest;
  logic [Ids-1:0] room, waits, due;
  logic [2:0] next, id_q, beat_id_q, ended_id_q;
  logic [5:0] beats_q;
  logic is_local, starts, ends, ended_q, counted_q, beat_q, beat_bad_q, beat_last_q;

  assign is_local       = araddr_i[NicMemoryBit];
  assign place          = place_of(araddr_i, MemoryBytes);
  assign host_arvalid_o = arvalid_i && !is_local;
  assign arready_o      = is_local ? room[arid_i] : host_arready_i;
  assign newest = '{ticket: asked_q[arid_i], bad: place.bad, line: place.line, more_beats: arlen_i};

  // One queue for all IDs could deadlock: its head might wait for an answer of the host that is
  // behind one which has to wait for a later entry.
  for (genvar id = 0; id < Ids; id++) begin : g_id
    small_fifo #(.T(waiting_t), .Depth(16)) u_waiting (
      .clk_i,
      .rst_ni,
      .in_valid_i (arvalid_i && is_local && arid_i == 3'(id)),
      .in_ready_o (room[id]),
      .in_i       (newest),
      .out_valid_o(waits[id]),
      .out_ready_i(read_ready_i && ends && id_q == 3'(id)),
      .out_o      (oldest[id])
    );

    assign due[id] = waits[id] && oldest[id].ticket == answered_q[id];
  end

  assign starts  = due != '0 && !read_valid_o;
  assign serving = oldest[id_q];
  assign ends    = beats_q == serving.more_beats;
  assign read_o  = {serving.line[$bits(memory_line_t)-1:6], serving.line[5:0] + beats_q};

  arbiter #(.Inputs(Ids)) u_turn (
    .clk_i,
    .rst_ni,
    .request_i(due),
    .taken_i  (starts),
    .grant_o  (next)
  );

  // The end of a burst of the host may make one of ours due, which then starts three cycles later.
  assign host_rready_o = !read_valid_o && !beat_q && !((ended_q || counted_q) && waits != '0);
  assign rvalid_o      = beat_q || (host_rvalid_i && host_rready_o);
  assign rid_o         = beat_q ? beat_id_q : host_rid_i;
  assign rdata_o       = beat_q ? line_i : host_rdata_i;
  assign rresp_o       = !beat_q ? host_rresp_i : beat_bad_q ? AxiNobodyThere : AxiAnswered;
  assign rlast_o       = beat_q ? beat_last_q : host_rlast_i;
  assign counts_o      = '{nic_memory_reads: beat_q && beat_last_q, default: 1'b0};

  always_ff @(posedge clk_i) begin
    if (host_arvalid_o && host_arready_i) asked_q[arid_i] <= asked_q[arid_i] + 1'b1;
    ended_q    <= rst_ni && host_rvalid_i && host_rready_o && host_rlast_i;
    ended_id_q <= host_rid_i;
    counted_q  <= ended_q;
    if (ended_q) answered_q[ended_id_q] <= answered_q[ended_id_q] + 1'b1;

    beat_q <= read_ready_i;
    if (starts) begin
      read_valid_o <= 1'b1;
      id_q         <= next;
      beats_q      <= '0;
    end else if (read_ready_i) begin
      beat_id_q    <= id_q;
      beat_bad_q   <= serving.bad;
      beat_last_q  <= ends;
      read_valid_o <= !ends;
      beats_q      <= beats_q + 1'b1;
    end

    if (!rst_ni) begin
      asked_q      <= '{default: '0};
      answered_q   <= '{default: '0};
      read_valid_o <= 1'b0;
      id_q         <= '0;
      beat_q       <= 1'b0;
    end
  end
endmodule

// Sends each write burst of the engine to the host or to the NIC's memory, and keeps the answers in
// order. A burst for the host passes in no time. One for the memory lands once the host has
// answered every burst before it, and waits in a queue meanwhile, so that later ones go on.
// No output to the host depends combinationally on an input from it.
module write_router
  import abi_pkg::*;
  import cores_pkg::*;
  import engine_pkg::*;
#(
  parameter int unsigned MemoryBytes = 1 << 20
) (
  input logic clk_i,
  input logic rst_ni,
  input logic resetting_i,  // The host's answers stop, and its data must not wait for them.

  input  logic        awvalid_i,
  output logic        awready_o,
  input  address_t    awaddr_i,
  input  logic        wvalid_i,
  output logic        wready_o,
  input  beat_t       wdata_i,
  input  logic [63:0] wstrb_i,
  input  logic        wlast_i,
  output logic        bvalid_o,
  input  logic        bready_i,
  output logic [1:0]  bresp_o,

  output logic       host_awvalid_o,
  input  logic       host_awready_i,
  output logic       host_wvalid_o,
  input  logic       host_wready_i,
  input  logic       host_bvalid_i,
  output logic       host_bready_o,
  input  logic [1:0] host_bresp_i,

  output logic        write_valid_o,
  input  logic        write_ready_i,
  output line_write_t write_o,

  output counts_t counts_o
);
  localparam int unsigned WaitingBeats = 128;

  typedef struct packed {
    logic    is_local;
    ticket_t ticket;
    place_t  place;
  } route_t;

  // Kept apart from the data, so that the simulator copies whole words.
  typedef struct packed {
    ticket_t     ticket;
    place_t      place;
    logic        last;
    logic [63:0] strobe;
  } label_t;

  function automatic logic is_one_word(logic [63:0] strobe);
    for (int i = 0; i < 8; i++) if (strobe == 64'hff << 8 * i) return 1'b1;
    return 1'b0;
  endfunction

  route_t route;
  label_t newest, oldest;
  beat_t oldest_data;
  ticket_t asked_q, answered_q;
  logic [5:0] beat_q;
  logic is_local, route_room, routed_q, has_route, route_valid, beat_room, oldest_valid;
  logic due, released_q, goes, lands, answer_q, failed_q;

  // ---- Addresses ----

  // Data must not wait for AWREADY, so a route is noted when it is first shown.
  assign is_local       = awaddr_i[NicMemoryBit];
  assign has_route      = routed_q || route_room;
  assign host_awvalid_o = awvalid_i && has_route && !is_local;
  assign awready_o      = has_route && (is_local || host_awready_i);

  small_fifo #(.T(route_t), .Depth(8)) u_routes (
    .clk_i,
    .rst_ni,
    .in_valid_i (awvalid_i && !routed_q),
    .in_ready_o (route_room),
    .in_i       ('{is_local: is_local, ticket: asked_q, place: place_of(awaddr_i, MemoryBytes)}),
    .out_valid_o(route_valid),
    .out_ready_i(wvalid_i && wready_o && wlast_i),
    .out_o      (route)
  );

  // ---- Data ----

  assign host_wvalid_o = wvalid_i && route_valid && !route.is_local;
  assign wready_o      = route_valid && (route.is_local ? beat_room || resetting_i : host_wready_i);

  always_comb begin
    newest = '{ticket: route.ticket, place: route.place, last: wlast_i, strobe: wstrb_i};
    newest.place.line[5:0] = route.place.line[5:0] + beat_q;
    if (route.place.is_event && !is_one_word(wstrb_i)) newest.place.bad = 1'b1;
  end

  fifo #(.T(logic [$bits(label_t)+$bits(beat_t)-1:0]), .Depth(WaitingBeats)) u_beats (
    .clk_i,
    .rst_ni,
    .in_valid_i (wvalid_i && route_valid && route.is_local && !resetting_i),
    .in_ready_o (beat_room),
    .in_i       ({newest, wdata_i}),
    .out_valid_o(oldest_valid),
    .out_ready_i(lands),
    .out_o      ({oldest, oldest_data})
  );

  assign due           = oldest_valid && oldest.ticket == answered_q;
  assign goes          = released_q && oldest_valid;
  assign write_valid_o = goes && !oldest.place.bad;
  assign lands         = goes && (oldest.place.bad || write_ready_i);
  assign write_o = '{
          is_event: oldest.place.is_event,
          announces: oldest.last,
          line: oldest.place.line,
          strobe: oldest.strobe,
          data: oldest_data
      };

  // ---- Answers ----

  assign host_bready_o = bready_i && !due && !answer_q;
  assign bvalid_o      = answer_q || (host_bvalid_i && !due);
  assign bresp_o       = !answer_q ? host_bresp_i : failed_q ? AxiNobodyThere : AxiAnswered;
  assign counts_o      = '{nic_memory_writes: answer_q && bready_i, default: 1'b0};

  always_ff @(posedge clk_i) begin
    if (awvalid_i) routed_q <= has_route && !awready_o;
    if (host_awvalid_o && host_awready_i) asked_q <= asked_q + 1'b1;
    if (host_bvalid_i && host_bready_o) answered_q <= answered_q + 1'b1;
    if (wvalid_i && wready_o) beat_q <= wlast_i ? '0 : beat_q + 1'b1;
    if (answer_q && bready_i) {answer_q, failed_q} <= '0;
    if (due && !answer_q) released_q <= 1'b1;
    if (lands) begin
      released_q <= !oldest.last;
      answer_q   <= oldest.last;
      failed_q   <= failed_q || oldest.place.bad;
    end
    if (!rst_ni) begin
      routed_q   <= 1'b0;
      asked_q    <= '0;
      answered_q <= '0;
      beat_q     <= '0;
      released_q <= 1'b0;
      answer_q   <= 1'b0;
      failed_q   <= 1'b0;
    end
  end
endmodule

// Carries the shell's AXI4-Lite port to the engine's clock. All accesses cross in one queue, so a
// read follows the writes before it. A write is answered once it is in that queue, which lets one
// pass in every cycle; when the queue is full, the port waits. The wrapper's own accesses take the
// same way. Every AXI output depends on state alone.
module control_crossing
  import shell_pkg::*;
(
  input  logic axil_clk_i,
  input  logic axil_rst_ni,

  input  logic        s_axil_awvalid_i,
  output logic        s_axil_awready_o,
  input  logic [19:0] s_axil_awaddr_i,
  input  logic        s_axil_wvalid_i,
  output logic        s_axil_wready_o,
  input  logic [31:0] s_axil_wdata_i,
  output logic        s_axil_bvalid_o,
  input  logic        s_axil_bready_i,
  input  logic        s_axil_arvalid_i,
  output logic        s_axil_arready_o,
  input  logic [19:0] s_axil_araddr_i,
  output logic        s_axil_rvalid_o,
  input  logic        s_axil_rready_i,
  output logic [31:0] s_axil_rdata_o,

  input  logic    own_valid_i,
  output logic    own_ready_o,
  input  access_t own_i,
  output logic    own_answered_o,  // s_axil_rdata_o holds the answer.

  input  logic clk_i,
  input  logic rst_ni,

  output logic        m_awvalid_o,
  input  logic        m_awready_i,
  output logic        m_wvalid_o,
  input  logic        m_wready_i,
  output logic        m_arvalid_o,
  input  logic        m_arready_i,
  output logic [19:0] m_address_o,
  output logic [31:0] m_wdata_o,
  input  logic        m_rvalid_i,
  output logic        m_rready_o,
  input  logic [31:0] m_rdata_i
);
  typedef struct packed {
    logic    own;
    access_t access;
  } request_t;

  typedef struct packed {
    logic        own;
    logic [31:0] data;
  } answer_t;

  // ---- The shell's clock ----

  request_t offered;
  answer_t answer;
  logic [19:0] write_address, read_address_q;
  logic [31:0] write_data;
  logic [2:0] responses_q;  // Owed on B.
  logic address_room, address_valid, data_room, data_valid, write_waits, write_crosses;
  logic reading_q, read_waits_q, room, answer_valid;

  // The shell does not reset its side together with the box, so what it offers meanwhile must wait.
  assign s_axil_awready_o = address_room && axil_rst_ni;
  assign s_axil_wready_o  = data_room && axil_rst_ni;
  assign s_axil_arready_o = !reading_q && axil_rst_ni;
  assign s_axil_bvalid_o  = responses_q != '0;
  assign s_axil_rvalid_o  = answer_valid && !answer.own;
  assign s_axil_rdata_o   = answer.data;
  assign own_ready_o      = room;
  assign own_answered_o   = answer_valid && answer.own;

  small_fifo #(.T(logic [19:0])) u_addresses (
    .clk_i      (axil_clk_i),
    .rst_ni     (axil_rst_ni),
    .in_valid_i (s_axil_awvalid_i),
    .in_ready_o (address_room),
    .in_i       (s_axil_awaddr_i),
    .out_valid_o(address_valid),
    .out_ready_i(write_crosses),
    .out_o      (write_address)
  );

  small_fifo #(.T(logic [31:0])) u_data (
    .clk_i      (axil_clk_i),
    .rst_ni     (axil_rst_ni),
    .in_valid_i (s_axil_wvalid_i),
    .in_ready_o (data_room),
    .in_i       (s_axil_wdata_i),
    .out_valid_o(data_valid),
    .out_ready_i(write_crosses),
    .out_o      (write_data)
  );

  // Each reader waits for its answer before it asks again, so going first starves nobody.
  assign write_waits   = address_valid && data_valid && !responses_q[2];
  assign write_crosses = write_waits && room && !own_valid_i && !read_waits_q;

  always_comb begin
    offered = '{own: 1'b0, access: '{writes: 1'b1, address: write_address, data: write_data}};
    if (own_valid_i) offered = '{own: 1'b1, access: own_i};
    else if (read_waits_q) {offered.access.writes, offered.access.address} = {1'b0, read_address_q};
  end

  always_ff @(posedge axil_clk_i) begin
    if (room && !own_valid_i) read_waits_q <= 1'b0;
    if (s_axil_rvalid_o && s_axil_rready_i) reading_q <= 1'b0;
    if (s_axil_arvalid_i && !reading_q) begin
      reading_q      <= 1'b1;
      read_waits_q   <= 1'b1;
      read_address_q <= s_axil_araddr_i;
    end
    if (write_crosses != (s_axil_bvalid_o && s_axil_bready_i)) begin
      responses_q <= write_crosses ? responses_q + 1'b1 : responses_q - 1'b1;
    end
    if (!axil_rst_ni) {reading_q, read_waits_q, responses_q} <= '0;
  end

  // ---- Between the clocks ----

  request_t request;
  logic request_valid, request_done, address_taken_q, data_taken_q, own_read_q;

  crossing_fifo #(.T(request_t), .Depth(16)) u_requests (
    .in_clk_i   (axil_clk_i),
    .in_rst_ni  (axil_rst_ni),
    .in_valid_i (own_valid_i || read_waits_q || write_waits),
    .in_ready_o (room),
    .in_i       (offered),
    .out_clk_i  (clk_i),
    .out_rst_ni (rst_ni),
    .out_valid_o(request_valid),
    .out_ready_i(request_done),
    .out_o      (request)
  );

  crossing_fifo #(.T(answer_t), .Depth(2)) u_answers (
    .in_clk_i   (clk_i),
    .in_rst_ni  (rst_ni),
    .in_valid_i (m_rvalid_i),
    .in_ready_o (m_rready_o),
    .in_i       ('{own: own_read_q, data: m_rdata_i}),
    .out_clk_i  (axil_clk_i),
    .out_rst_ni (axil_rst_ni),
    .out_valid_o(answer_valid),
    .out_ready_i(answer.own || s_axil_rready_i),
    .out_o      (answer)
  );

  // ---- The engine's clock ----

  assign m_awvalid_o = request_valid && request.access.writes && !address_taken_q;
  assign m_wvalid_o  = request_valid && request.access.writes && !data_taken_q;
  assign m_arvalid_o = request_valid && !request.access.writes;
  assign m_address_o = request.access.address;
  assign m_wdata_o   = request.access.data;
  assign request_done = request.access.writes ?
      (address_taken_q || m_awready_i) && (data_taken_q || m_wready_i) : m_arready_i;

  always_ff @(posedge clk_i) begin
    if (m_awvalid_o && m_awready_i) address_taken_q <= 1'b1;
    if (m_wvalid_o && m_wready_i) data_taken_q <= 1'b1;
    if (!rst_ni || request_done) {address_taken_q, data_taken_q} <= '0;
    // The engine takes one read at a time.
    if (m_arvalid_o && m_arready_i) own_read_q <= request.own;
  end
endmodule

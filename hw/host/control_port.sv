// The AXI4-Lite slave. Sorts writes into register writes and the two kinds of doorbell, with
// one-cycle latency and one per cycle. Reads go one at a time, behind the writes that came before
// them. Every output but busy_o and counts_o depends on state and resetting_i alone.
module control_port
  import abi_pkg::*;
  import engine_pkg::*;
  import host_pkg::*;
(
  input  logic clk_i,
  input  logic rst_ni,
  input  logic resetting_i,  // Writes are answered and go nowhere, so that none can block the port.

  input  logic        s_axil_awvalid_i,
  output logic        s_axil_awready_o,
  input  logic [19:0] s_axil_awaddr_i,
  input  logic        s_axil_wvalid_i,
  output logic        s_axil_wready_o,
  input  logic [31:0] s_axil_wdata_i,
  output logic        s_axil_bvalid_o,
  input  logic        s_axil_bready_i,
  output logic [1:0]  s_axil_bresp_o,
  input  logic        s_axil_arvalid_i,
  output logic        s_axil_arready_o,
  input  logic [19:0] s_axil_araddr_i,
  output logic        s_axil_rvalid_o,
  input  logic        s_axil_rready_i,
  output logic [31:0] s_axil_rdata_o,
  output logic [1:0]  s_axil_rresp_o,

  output logic      doorbell_valid_o,
  input  logic      doorbell_ready_i,
  output logic      cq_doorbell_valid_o,
  input  logic      cq_doorbell_ready_i,
  output doorbell_t doorbell_o,

  output logic        write_o,  // Stays until write_ready_i.
  input  logic        write_ready_i,
  output register_t   write_register_o,
  output logic [31:0] write_data_o,
  output logic        read_o,  // Stays until read_done_i.
  output register_t   read_register_o,
  input  logic        read_done_i,
  input  logic [31:0] read_data_i,

  output counts_t counts_o,
  output logic    busy_o
);
  localparam register_t WordMask = 12'hffc;

  typedef enum logic [1:0] {
    ToNowhere,
    ToRegister,
    ToTransport,
    ToCq
  } destination_e;

  typedef struct packed {
    destination_e destination;
    logic [7:0]   page;
    register_t    offset;
  } target_t;

  typedef enum logic [1:0] {
    ReadIdle,
    ReadBehindWrites,
    ReadRunning,
    ReadAnswered
  } read_e;

  function automatic target_t decode(logic [19:0] address);
    target_t decoded = '{destination: ToCq, page: address[19:12], offset: address[11:0] & WordMask};
    if (decoded.page == '0) decoded.destination = ToRegister;
    else if (address[11:2] > 10'(DoorbellPushWord)) decoded.destination = ToNowhere;
    else if (!is_for_cq(doorbell_e'(address[4:2]))) decoded.destination = ToTransport;
    return decoded;
  endfunction

  target_t target;
  destination_e destination;
  read_e read_q;
  logic [4:0] responses_q;  // Owed on B.
  logic address_room, address_valid, data_room, data_valid, admit, offer, rung, done;
  logic reads_register_q;

  // ---- Writes ----

  // Later writes hold back for a moment, or a stream of them would starve a read.
  assign admit            = read_q != ReadBehindWrites;
  assign s_axil_awready_o = address_room && admit;
  assign s_axil_wready_o  = data_room && admit;

  small_fifo #(.T(target_t)) u_addresses (
    .clk_i,
    .rst_ni,
    .in_valid_i (s_axil_awvalid_i && admit),
    .in_ready_o (address_room),
    .in_i       (decode(s_axil_awaddr_i)),
    .out_valid_o(address_valid),
    .out_ready_i(done),
    .out_o      (target)
  );

  small_fifo #(.T(logic [31:0])) u_data (
    .clk_i,
    .rst_ni,
    .in_valid_i (s_axil_wvalid_i && admit),
    .in_ready_o (data_room),
    .in_i       (s_axil_wdata_i),
    .out_valid_o(data_valid),
    .out_ready_i(done),
    .out_o      (write_data_o)
  );

  assign offer               = address_valid && data_valid && !responses_q[4];
  assign destination         = resetting_i ? ToNowhere : target.destination;
  assign write_o             = offer && destination == ToRegister;
  assign doorbell_valid_o    = offer && destination == ToTransport;
  assign cq_doorbell_valid_o = offer && destination == ToCq;
  assign write_register_o    = target.offset;
  assign doorbell_o = '{kind: doorbell_e'(target.offset[4:2]), page: target.page, word: write_data_o};

  assign rung = (doorbell_valid_o && doorbell_ready_i) || (cq_doorbell_valid_o && cq_doorbell_ready_i);
  assign done = rung || (write_o && write_ready_i) || (offer && destination == ToNowhere);

  assign s_axil_bvalid_o = responses_q != '0;
  assign s_axil_bresp_o  = AxiOkay;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) responses_q <= '0;
    else if (done != (s_axil_bvalid_o && s_axil_bready_i)) begin
      responses_q <= done ? responses_q + 1'b1 : responses_q - 1'b1;
    end
  end

  // ---- Reads ----

  assign s_axil_arready_o = read_q == ReadIdle;
  assign s_axil_rvalid_o  = read_q == ReadAnswered;
  assign s_axil_rresp_o   = AxiOkay;
  assign read_o           = read_q == ReadRunning && reads_register_q;

  always_ff @(posedge clk_i) begin
    unique case (read_q)
      ReadIdle:
      if (s_axil_arvalid_i) begin
        read_q           <= ReadBehindWrites;
        read_register_o  <= s_axil_araddr_i[11:0] & WordMask;
        reads_register_q <= s_axil_araddr_i[19:12] == '0;
      end
      ReadBehindWrites: if (!(address_valid && data_valid)) read_q <= ReadRunning;
      ReadRunning:
      if (read_done_i || !reads_register_q) begin
        read_q         <= ReadAnswered;
        s_axil_rdata_o <= reads_register_q ? read_data_i : '0;
      end
      ReadAnswered: if (s_axil_rready_i) read_q <= ReadIdle;
    endcase
    if (!rst_ni) read_q <= ReadIdle;
  end

  assign counts_o = '{doorbells: rung && !is_push(doorbell_o.kind), default: 1'b0};
  assign busy_o = s_axil_awvalid_i || s_axil_wvalid_i || s_axil_arvalid_i || address_valid
      || data_valid || s_axil_bvalid_o || read_q != ReadIdle;
endmodule

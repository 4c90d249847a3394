// Sits between the engine's memory port and the host, and keeps for the core complex what is
// addressed to the NIC's own memory. The congestion core is here too. Without cores it is only
// wires.
module cores
  import congestion_pkg::*;
  import cores_pkg::*;
  import engine_pkg::*;
#(
  parameter int unsigned NumQps      = 1024,
  parameter int unsigned NumCores    = 2,
  parameter int unsigned CodeBytes   = 65536,
  parameter int unsigned MemoryBytes = 1 << 20
) (
  // Without cores, most inputs go nowhere.
  /* verilator lint_off UNUSEDSIGNAL */
  input logic        clk_i,
  input logic        rst_ni,
  input logic        resetting_i,
  input logic [63:0] time_ns_i,

  input  register_access_t core_access_i,
  output register_answer_t core_answer_o,
  output logic             doorbell_valid_o,
  input  logic             doorbell_ready_i,
  output doorbell_t        doorbell_o,

  input  abi_pkg::port_config_t port_config_i,
  input  flow_news_t            flow_news_i,
  output logic                  order_valid_o,
  input  logic                  order_ready_i,
  output flow_order_t           order_o,
  output logic                  probe_valid_o,
  input  logic                  probe_ready_i,
  output probe_order_t          probe_o,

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
  output logic [2:0]  bid_o,
  output logic [1:0]  bresp_o,
  input  logic        arvalid_i,
  output logic        arready_o,
  input  logic [2:0]  arid_i,
  input  address_t    araddr_i,
  input  logic [5:0]  arlen_i,
  output logic        rvalid_o,
  input  logic        rready_i,
  output logic [2:0]  rid_o,
  output beat_t       rdata_o,
  output logic [1:0]  rresp_o,
  output logic        rlast_o,
  /* verilator lint_on UNUSEDSIGNAL */

  output logic       host_awvalid_o,
  input  logic       host_awready_i,
  output logic       host_wvalid_o,
  input  logic       host_wready_i,
  input  logic       host_bvalid_i,
  output logic       host_bready_o,
  input  logic [2:0] host_bid_i,
  input  logic [1:0] host_bresp_i,
  output logic       host_arvalid_o,
  input  logic       host_arready_i,
  input  logic       host_rvalid_i,
  output logic       host_rready_o,
  input  logic [2:0] host_rid_i,
  input  beat_t      host_rdata_i,
  input  logic [1:0] host_rresp_i,
  input  logic       host_rlast_i,

  output abi_pkg::counts_t counts_o,
  output logic [63:0]      wake_at_o,
  output logic             busy_o
);
  if (NumCores == 0) begin : g_none
    assign {host_awvalid_o, host_wvalid_o, host_bready_o} = {awvalid_i, wvalid_i, bready_i};
    assign {awready_o, wready_o, bvalid_o} = {host_awready_i, host_wready_i, host_bvalid_i};
    assign {bid_o, bresp_o} = {host_bid_i, host_bresp_i};
    assign {host_arvalid_o, host_rready_o} = {arvalid_i, rready_i};
    assign {arready_o, rvalid_o, rid_o} = {host_arready_i, host_rvalid_i, host_rid_i};
    assign {rdata_o, rresp_o, rlast_o} = {host_rdata_i, host_rresp_i, host_rlast_i};
    assign core_answer_o = '{write_ready: 1'b1, read_done: 1'b1, read_data: '0};
    assign {doorbell_valid_o, doorbell_o, counts_o, busy_o} = '0;
    assign {order_valid_o, order_o, probe_valid_o, probe_o} = '0;
    assign wake_at_o = '1;
  end else begin : g_some
    abi_pkg::counts_t read_counts, write_counts, complex_counts, congestion_counts;
    register_answer_t complex_answer, congestion_answer;
    logic complex_busy, congestion_busy;
    logic read_valid, read_ready, write_valid, write_ready;
    memory_line_t read;
    line_write_t write;
    beat_t line;

    read_router #(.MemoryBytes(MemoryBytes)) u_reads (
      .read_valid_o(read_valid),
      .read_ready_i(read_ready),
      .read_o      (read),
      .line_i      (line),
      .counts_o    (read_counts),
      .*
    );

    write_router #(.MemoryBytes(MemoryBytes)) u_writes (
      .write_valid_o(write_valid),
      .write_ready_i(write_ready),
      .write_o      (write),
      .counts_o     (write_counts),
      .*
    );

    core_complex #(
      .NumCores(NumCores), .CodeBytes(CodeBytes), .MemoryBytes(MemoryBytes)
    ) u_complex (
      .read_valid_i (read_valid),
      .read_ready_o (read_ready),
      .read_i       (read),
      .line_o       (line),
      .write_valid_i(write_valid),
      .write_ready_o(write_ready),
      .write_i      (write),
      .core_answer_o(complex_answer),
      .counts_o     (complex_counts),
      .busy_o       (complex_busy),
      .*
    );

    congestion_core #(.NumQps(NumQps)) u_congestion (
      .core_answer_o(congestion_answer),
      .counts_o     (congestion_counts),
      .busy_o       (congestion_busy),
      .*
    );

    // Each ignores the other's registers, and reads them as 0.
    assign core_answer_o = '{
            write_ready: is_congestion_register(core_access_i.write_register)
                ? congestion_answer.write_ready : complex_answer.write_ready,
            read_done: is_congestion_register(core_access_i.read_register)
                ? congestion_answer.read_done : complex_answer.read_done,
            read_data: congestion_answer.read_data | complex_answer.read_data
        };

    // The engine writes with ID 0 alone.
    assign bid_o    = host_bvalid_i ? host_bid_i : '0;
    assign counts_o = read_counts | write_counts | complex_counts | congestion_counts;
    assign busy_o   = complex_busy || congestion_busy;
  end
endmodule

// Drives the W channel: copies a write's bytes from the receive buffer, or from its literal, to
// their lanes. Three-cycle latency, one source beat per cycle, one cycle for an empty write.
// in_ready_o and rx_read_o depend combinationally on wready.
module write_data
  import engine_pkg::*;
  import host_pkg::*;
(
  input  logic     clk_i,
  input  logic     rst_ni,
  input  logic     in_valid_i,
  output logic     in_ready_o,
  // The page is the AW channel's business, and the group the B channel's.
  /* verilator lint_off UNUSEDSIGNAL */
  input  scatter_t in_i,
  /* verilator lint_on UNUSEDSIGNAL */

  output logic     rx_read_o,
  output rx_beat_t rx_read_beat_o,
  input  beat_t    rx_read_data_i,
  output rx_beat_t rx_released_o,

  output logic         m_axi_wvalid_o,
  input  logic         m_axi_wready_i,
  output logic [511:0] m_axi_wdata_o,
  output logic [63:0]  m_axi_wstrb_o,
  output logic         m_axi_wlast_o,

  output logic busy_o
);
  typedef struct packed {
    piece_t   piece;
    lane_t    final_lane;  // In the host's memory.
    logic     is_literal;
    logic     releases;
    rx_beat_t release_to;
  } job_t;

  typedef struct packed {
    step_t step;
    logic  is_literal;
    lane_t first_lane;
    lane_t final_lane;
    logic  ends_page;
  } move_t;

  job_t  job_q;
  step_t step;
  move_t move_q;
  logic [255:0] job_literal_q, move_literal_q;
  logic [5:0] line_q;  // In its page, of the next beat out.
  lane_t      lane_q;  // Its first byte.
  logic job_valid_q, job_done, stepping, move_valid_q, moving;

  assign moving     = move_valid_q && (!m_axi_wvalid_o || m_axi_wready_i);
  assign stepping   = job_valid_q && (!move_valid_q || moving);
  assign in_ready_o = !job_valid_q || (stepping && job_done);
  assign rx_read_o  = stepping && step.takes && !job_q.is_literal;
  assign busy_o     = job_valid_q || move_valid_q || m_axi_wvalid_o;

  piece_walker u_walker (
    .clk_i,
    .rst_ni,
    .piece_i   (job_q.piece),
    .run_lane_i(lane_q),
    .taken_i   (stepping),
    .step_o    (step),
    .done_o    (job_done)
  );

  byte_aligner u_aligner (
    .clk_i,
    .step_i (moving),
    .data_i ({rx_read_data_i[511:256], move_q.is_literal ? move_literal_q : rx_read_data_i[255:0]}),
    .from_i (move_q.step.from),
    .to_i   (move_q.step.to),
    .fills_i(move_q.step.fills),
    .beat_o (m_axi_wdata_o)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      job_valid_q    <= 1'b0;
      move_valid_q   <= 1'b0;
      m_axi_wvalid_o <= 1'b0;
      rx_released_o  <= '0;
    end else begin
      if (in_ready_o) job_valid_q <= in_valid_i;
      move_valid_q   <= stepping || (move_valid_q && !moving);
      m_axi_wvalid_o <= moving ? move_q.step.fills : m_axi_wvalid_o && !m_axi_wready_i;
      if (stepping && job_done && job_q.releases) rx_released_o <= job_q.release_to;
    end
  end

  always_ff @(posedge clk_i) begin
    if (moving) begin
      m_axi_wstrb_o <= ({64{1'b1}} << move_q.first_lane) & ({64{1'b1}} >> ~move_q.final_lane);
      m_axi_wlast_o <= move_q.step.ends || move_q.ends_page;
    end

    if (stepping) begin
      move_q <= '{
          step: step,
          is_literal: job_q.is_literal,
          first_lane: lane_q,
          final_lane: step.ends ? job_q.final_lane : '1,
          ends_page: line_q == '1
      };
      if (job_q.is_literal) move_literal_q <= job_literal_q;
      if (step.fills) {line_q, lane_q} <= {line_q + 1'b1, lane_t'(0)};
      rx_read_beat_o <= rx_read_beat_o + 1'b1;
    end

    if (in_valid_i && in_ready_o) begin
      job_q <= '{
          piece: make_piece(in_i.is_literal ? '0 : in_i.source[5:0], in_i.length, 1'b1),
          final_lane: in_i.address[5:0] + in_i.length[5:0] - 1'b1,
          is_literal: in_i.is_literal,
          releases: in_i.releases,
          release_to: in_i.release_to
      };
      if (in_i.is_literal) job_literal_q <= in_i.literal;
      line_q         <= in_i.address[11:6];
      lane_q         <= in_i.length == '0 ? '0 : in_i.address[5:0];
      rx_read_beat_o <= rx_beat_t'(in_i.source >> 6);
    end
  end
endmodule

// Sets each QP's rate and window, from its settings and from congestion control. The throttle
// wants a rate as the time that a byte takes, which is a division of one bit a cycle. Settings
// cannot wait, so they break off an order's division, which then starts again.
module flow_orders
  import abi_pkg::*;
  import engine_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
(
  input  logic           clk_i,
  input  logic           rst_ni,
  input  qp_update_t     update_i,
  input  qp_config_t     settings_i,
  input  port_config_t   port_config_i,
  output logic           setting_rate_o,  // No further settings may come.
  input  logic           order_valid_i,
  output logic           order_ready_o,
  input  flow_order_t    order_i,
  output cost_update_t   cost_o,
  output window_update_t window_o,
  output window_t        window_size_o,
  output logic           eased_valid_o,   // The QP's limits have changed, so it may go on.
  input  logic           eased_ready_i,
  output qp_t            eased_o,
  output logic           busy_o
);
  localparam int unsigned RateBits = $clog2(FullRate);
  localparam int unsigned DividendBits = $bits(port_config_i.byte_time) + RateBits;

  typedef logic [RateBits-1:0] rate_t;

  flow_order_t order_q;
  logic has_order_q, dividing_q, for_order_q, starts_order, finishes, clears, sets_window, is_full;
  logic [23:0] asked;
  logic [$clog2(DividendBits+1)-1:0] left_q;
  logic [DividendBits-1:0] quotient_q;  // The dividend shifts out as the quotient shifts in.
  logic [RateBits+1:0] trial;
  rate_t rate_q, remainder_q;
  qp_t qp_q;
  grains_t grains;

  logic unused;
  assign unused = ^{update_i, settings_i, port_config_i, trial[RateBits]};

  assign order_ready_o = !has_order_q;
  assign starts_order = has_order_q && !order_q.sets_window && !dividing_q;
  assign finishes = dividing_q && left_q == '0 && !eased_valid_o && !update_i.write_settings;
  assign clears = update_i.load && update_i.side.responder;
  assign sets_window = has_order_q && order_q.sets_window && !clears && !eased_valid_o && !finishes;
  assign asked = update_i.write_settings ? 24'(settings_i.rate) : order_q.value;
  assign is_full = asked >= 24'(FullRate) || (update_i.write_settings && asked == '0);
  assign trial = {1'b0, remainder_q, quotient_q[DividendBits-1]} - {2'b00, rate_q};
  assign grains = grains_of(32'(order_q.value));

  always_ff @(posedge clk_i) begin
    if (update_i.write_settings || starts_order) begin
      dividing_q  <= 1'b1;
      for_order_q <= !update_i.write_settings;
      qp_q        <= update_i.write_settings ? update_i.side.qp : order_q.qp;
      rate_q      <= asked < 24'(LeastRate) ? rate_t'(LeastRate) : rate_t'(asked);
      left_q      <= is_full ? '0 : $bits(left_q)'(DividendBits);
      quotient_q  <= is_full ? '0 : {port_config_i.byte_time, RateBits'(0)};
      remainder_q <= '0;
    end else if (finishes) dividing_q <= 1'b0;
    else if (dividing_q && left_q != '0) begin
      left_q      <= left_q - 1'b1;
      quotient_q  <= {quotient_q[DividendBits-2:0], !trial[RateBits+1]};
      remainder_q <= trial[RateBits+1] ? rate_t'({remainder_q, quotient_q[DividendBits-1]})
          : rate_t'(trial);
    end

    cost_o.valid <= finishes;
    if (finishes) begin
      cost_o.qp   <= qp_q;
      cost_o.cost <= quotient_q >> $bits(byte_cost_t) != '0 ? '1 : byte_cost_t'(quotient_q);
    end

    window_o.valid <= clears || sets_window;
    if (clears || sets_window) begin
      window_o.qp         <= clears ? update_i.side.qp : order_q.qp;
      window_o.has_window <= !clears && order_q.value != '0;
      window_size_o       <= clears ? '0 : order_q.value[23] || grains[$bits(grains)-1] ? '1
          : window_t'(grains);
    end

    if (eased_ready_i) eased_valid_o <= 1'b0;
    if (finishes || sets_window) begin
      eased_valid_o <= 1'b1;
      eased_o       <= finishes ? qp_q : order_q.qp;
    end

    if (sets_window || (finishes && for_order_q)) has_order_q <= 1'b0;
    if (order_valid_i && order_ready_o) {has_order_q, order_q} <= {1'b1, order_i};
    if (!rst_ni) {has_order_q, dividing_q, eased_valid_o, cost_o.valid, window_o.valid} <= '0;
  end

  assign setting_rate_o = dividing_q && !for_order_q;
  assign busy_o         = has_order_q || dividing_q || eased_valid_o;
endmodule

// One deadline for each QP, in monotonic time. The table is scanned, one QP per cycle, only once
// the earliest deadline that may still be there has passed. An expired timer is offered until
// it is set again, and never while a new setting for it is on its way.
module timers
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic           clk_i,
  input  logic           rst_ni,
  input  logic [63:0]    time_ns_i,
  output logic [63:0]    wake_at_o,
  input  logic           set_valid_i,
  input  timer_setting_t set_i,
  output logic           expired_valid_o,
  output qp_t            expired_qp_o,
  output logic           busy_o
);
  localparam int unsigned TickBits = 10;
  localparam int unsigned Bits = $clog2(NumQps);

  typedef logic [63-TickBits:0] tick_t;

  // No deadline is zero. A flag beside it would take a seventh column of nine-bit block RAMs.
  localparam tick_t Disarmed = '0;

  // From code 2 on, the waits are 20, 30, 40, 60, 80, 120 ... microseconds. Code 0 follows 31.
  function automatic tick_t not_ready_ticks(int unsigned code);
    int unsigned step, nanoseconds;
    step        = code == 0 ? 32 : code;
    nanoseconds = step == 1 ? 10_000 : (step % 2 == 0 ? 20_000 : 30_000) << (step / 2 - 1);
    return (tick_t'(nanoseconds) >> TickBits) + 1'b1;
  endfunction

  function automatic tick_t ticks_of(timer_kind_e kind, logic [4:0] code);
    if (kind != TimerNotReady) return tick_t'(4096 >> TickBits) << code;
    ticks_of = '0;
    for (int unsigned each = 0; each < 32; each++) begin
      if (code == 5'(each)) ticks_of = not_ready_ticks(each);
    end
  endfunction

  timer_setting_t set_q;
  tick_t now, earliest_q, earliest_set_q, earliest_seen_q;
  logic setting_q, writing_q, scanning_q, is_due, has_expired, expired_q;
  qp_t writing_qp_q, scanned_qp;
  tick_t written_q, scanned;
  logic [Bits-1:0] scan_q, scan_d;

  logic unused;
  assign unused = ^time_ns_i[TickBits-1:0];
  assign now = time_ns_i[63:TickBits];

  always_ff @(posedge clk_i) begin
    setting_q <= rst_ni && set_valid_i;
    writing_q <= rst_ni && setting_q;
    if (set_valid_i) set_q <= set_i;
    if (setting_q) begin
      writing_qp_q <= set_q.qp;
      written_q    <= Disarmed;
      if (set_q.kind == TimerNotReady || (set_q.kind == TimerAck && set_q.code != '0)) begin
        // One more tick, since part of this one has gone.
        written_q <= now + ticks_of(set_q.kind, set_q.code) + 1'b1;
      end
    end
  end

  cleared_ram #(.T(tick_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_timers (
    .clk_i,
    .rst_ni,
    .write_i      (writing_q),
    .write_index_i(writing_qp_q),
    .write_data_i (written_q),
    .read_i       (scanning_q || is_due),
    .read_index_i (qp_t'(scan_d)),
    .read_data_o  (scanned)
  );

  assign is_due      = !scanning_q && now >= earliest_q;
  assign has_expired = scanning_q && scanned != Disarmed && now >= scanned;
  assign scan_d      = scanning_q && !has_expired ? scan_q + 1'b1 : scan_q;
  assign scanned_qp  = qp_t'(scan_q);

  always_ff @(posedge clk_i) begin
    expired_q <= has_expired && !(set_valid_i && set_i.qp == scanned_qp)
        && !(setting_q && set_q.qp == scanned_qp) && !(writing_q && writing_qp_q == scanned_qp);
    scan_q     <= scan_d;
    earliest_q <= earliest_set_q < earliest_seen_q ? earliest_set_q : earliest_seen_q;
    if (scanning_q && !has_expired) begin
      if (scanned != Disarmed && scanned < earliest_seen_q) earliest_seen_q <= scanned;
      if (&scan_q) scanning_q <= 1'b0;
    end
    if (writing_q && written_q != Disarmed && written_q < earliest_set_q)
      earliest_set_q <= written_q;
    // The scan will see whatever has been set so far.
    if (is_due || !rst_ni) begin
      scanning_q      <= rst_ni;
      earliest_set_q  <= '1;
      earliest_seen_q <= '1;
    end
    if (!rst_ni) begin
      scan_q     <= '0;
      expired_q  <= 1'b0;
      earliest_q <= '1;
    end
  end

  assign expired_valid_o = expired_q;
  assign expired_qp_o    = scanned_qp;
  assign wake_at_o       = {earliest_q, {TickBits{&earliest_q}}};
  assign busy_o          = scanning_q || is_due;
endmodule

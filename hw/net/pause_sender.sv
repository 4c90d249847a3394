// Asks for a pause frame when the receiver fills, again before that pause runs out, and for one
// that lets the priorities go when it has drained. Every output depends on state alone.
module pause_sender
  import abi_pkg::*;
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  input  logic [31:0]   time_ns_i,
  input  port_config_t  port_config_i,
  input  rx_beat_t      beats_end_i,
  input  rx_beat_t      released_i,
  input  packet_count_t queued_i,
  output logic          pause_valid_o,
  input  logic          pause_ready_i,
  output pause_t        pause_o,
  output logic          busy_o
);
  // Three quarters are headroom, since another of these NICs sends what it has already fetched.
  localparam int unsigned StopShare = 4, GoShare = 8;
  // The frames ask for the most quanta. Half of those take byte_time units of this many bits.
  localparam int unsigned RefreshBits = $bits(quanta_t) - 1 + 6 - ByteTimeBits;

  logic [Priorities-1:0] wanted, stopped_q;
  logic [31-RefreshBits:0] now, asked_at_q;
  rx_beat_t used;
  logic full_q;

  logic unused;
  assign unused = ^{port_config_i, time_ns_i[RefreshBits-1:0]};

  assign now    = time_ns_i[31:RefreshBits];
  assign used   = beats_end_i - released_i;
  assign wanted = full_q ? port_config_i.pause_sent : '0;
  assign busy_o = pause_valid_o || stopped_q != '0;

  always_ff @(posedge clk_i) begin
    if (32'(used) >= RxBufferBeats / StopShare || 32'(queued_i) >= QueuedPackets / StopShare)
      full_q <= 1'b1;
    else if (32'(used) < RxBufferBeats / GoShare && 32'(queued_i) < QueuedPackets / GoShare)
      full_q <= 1'b0;

    if (pause_valid_o) pause_valid_o <= !pause_ready_i;
    else if (wanted != stopped_q ||
             (stopped_q != '0 && now - asked_at_q > $bits(now)'(port_config_i.byte_time))) begin
      pause_valid_o <= 1'b1;
      pause_o.named <= wanted | stopped_q;
      for (int i = 0; i < Priorities; i++) pause_o.quanta[Priorities-1-i] <= {16{wanted[i]}};
      stopped_q  <= wanted;
      asked_at_q <= now;
    end

    if (!rst_ni) {full_q, pause_valid_o, stopped_q} <= '0;
  end
endmodule

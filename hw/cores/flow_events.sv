// Turns the transport's news and what algorithms raise into events. Each source that cannot wait
// has a tally of its own, and they are taken in turn.
module flow_events
  import abi_pkg::*;
  import congestion_pkg::*;
  import engine_pkg::*;
  import rv32_pkg::*;
#(
  parameter int unsigned NumQps = 1024
) (
  input logic  clk_i,
  input logic  rst_ni,
  input word_t now_i,

  /* verilator lint_off UNUSEDSIGNAL */
  input  flow_news_t  flow_news_i,
  input  raise_word_t raise_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  logic        raise_valid_i,
  output logic        raise_ready_o,

  input logic      interest_write_i,
  input qp_t       interest_qp_i,
  input interest_t interest_i,

  output logic   waiting_o,
  input  logic   take_i,       // Only with waiting_o.
  output logic   due_valid_o,  // In the cycle after, or not at all.
  output due_t   due_o,        // From the cycle after that, until the next.
  output reply_t reply_o,      // With a round trip.
  output logic   busy_o
);
  localparam int unsigned Sent = 0, Received = 1, Others = 2, Sources = 3;
  localparam logic [1:0] KindTransmit = 0, KindAckSent = 1;
  localparam logic [1:0] KindAck = 0, KindNack = 1, KindCnp = 2, KindRoundTrip = 3;
  localparam logic [1:0] KindDuplicateRead = 0, KindRaised = 1;

  // By kind, from the highest down.
  localparam logic [Sources-1:0][15:0] Types = {
    {8'd0, CongestionEventRaised, CongestionEventNack},
    {CongestionEventRoundTrip, CongestionEventCnp, CongestionEventNack, CongestionEventAck},
    {8'd0, CongestionEventAckSent, CongestionEventTransmit}
  };

  sighting_t sightings_q[Sources];
  due_t      dues       [Sources];
  qp_t       next_qps   [Sources];
  logic [Sources-1:0] sighted_q, waiting, due_valid, turn_q;

  function automatic logic [1:0] kind_of(arrived_kind_e kind);
    case (kind)
      ArrivedAck:        return KindAck;
      ArrivedCnp:        return KindCnp;
      ArrivedProbeReply: return KindRoundTrip;
      default:           return KindNack;
    endcase
  endfunction

  assign raise_ready_o = !flow_news_i.repeated.valid;

  always_ff @(posedge clk_i) begin
    sighted_q <= '0;
    if (flow_news_i.departed.valid) begin
      automatic departed_kind_e kind = flow_news_i.departed.kind;
      sighted_q[Sent] <= rst_ni;
      sightings_q[Sent] <= '{
          qp: flow_news_i.departed.qp,
          kind: kind == DepartedAck ? KindAckSent : KindTransmit,
          serial: flow_news_i.departed.psn,
          flags: '{
              ack_expected: kind == DepartedData && flow_news_i.departed.ack_request,
              probe_sent: kind == DepartedProbe,
              default: 1'b0
          },
          bytes: kind == DepartedData ? flow_news_i.departed.payload_length : '0
      };
    end
    if (flow_news_i.arrived.valid) begin
      automatic arrived_kind_e kind = flow_news_i.arrived.kind;
      sighted_q[Received] <= rst_ni;
      sightings_q[Received] <= '{
          qp: flow_news_i.arrived.qp,
          kind: kind_of(kind),
          serial: flow_news_i.arrived.psn,
          flags: '{
              not_ready: kind == ArrivedNotReady,
              out_of_sequence: kind == ArrivedOutOfSequence,
              default: 1'b0
          },
          bytes: '0
      };
    end
    if (flow_news_i.repeated.valid) begin
      sighted_q[Others] <= rst_ni;
      sightings_q[Others] <= '{
          qp: flow_news_i.repeated.qp,
          kind: KindDuplicateRead,
          serial: flow_news_i.repeated.psn,
          flags: '{duplicate_read: 1'b1, default: 1'b0},
          bytes: '0
      };
    end else if (raise_valid_i) begin
      sighted_q[Others] <= rst_ni && 32'(raise_i.flow) < NumQps;
      sightings_q[Others] <= '{
          qp: raise_i.flow,
          kind: KindRaised,
          serial: serial_t'(raise_i.code),
          flags: '0,
          bytes: '0
      };
    end
  end

  for (genvar i = 0; i < Sources; i++) begin : g_tally
    localparam int unsigned Kinds = i == Received ? 4 : 2;

    flow_tally #(.NumQps(NumQps), .Kinds(Kinds), .Types(Types[i][4*Kinds-1:0])) u_tally (
      .sighted_i  (sighted_q[i]),
      .sighting_i (sightings_q[i]),
      .waiting_o  (waiting[i]),
      .take_i     (take_i && turn_q[i]),
      .next_qp_o  (next_qps[i]),
      .due_valid_o(due_valid[i]),
      .due_o      (dues[i]),
      .*
    );
  end

  // The latest reply of each flow. It is read as its tally is taken, so the two agree.
  ram #(.T(reply_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_replies (
    .clk_i,
    .write_i(flow_news_i.arrived.valid && flow_news_i.arrived.kind == ArrivedProbeReply),
    .write_index_i(flow_news_i.arrived.qp),
    .write_data_i({
      flow_news_i.arrived.words,
      flow_news_i.arrived.reply_sent,
      flow_news_i.arrived.probe_received,
      flow_news_i.arrived.probe_sent
    }),
    .read_i(take_i && turn_q[Received]),
    .read_index_i(next_qps[Received]),
    .read_data_o(reply_o)
  );

  assign waiting_o   = (waiting & turn_q & ~sighted_q) != '0;
  assign due_valid_o = due_valid != '0;
  assign busy_o      = waiting != '0;

  always_ff @(posedge clk_i) begin
    if (take_i || (busy_o && (waiting & turn_q) == '0)) begin
      turn_q <= {turn_q[Sources-2:0], turn_q[Sources-1]};
    end
    for (int i = 0; i < Sources; i++) if (due_valid[i]) due_o <= dues[i];
    if (!rst_ni) turn_q <= Sources'(1);
  end
endmodule

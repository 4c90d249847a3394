// Merges everything that the completer acts on into one stream. Combinational from its inputs.
module completer_events
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  qp_update_t       update_i,
  input  logic             response_valid_i,
  output logic             response_ready_o,
  input  response_t        response_i,
  input  logic             report_valid_i,
  output logic             report_ready_o,
  input  report_t          report_i,
  input  logic             expired_valid_i,
  input  qp_t              expired_qp_i,
  input  logic             engaged_i,  // The completer is at work, and will set this QP's timer.
  input  qp_t              engaged_qp_i,
  input  logic             pause_i,
  output logic             event_valid_o,
  input  logic             event_ready_i,
  output completer_event_t event_o,
  output logic             busy_o
);
  logic [3:0] offered;
  logic [1:0] origin;
  logic changed_valid, take, same_qp_q;
  qp_t changed_qp;

  logic unused;
  assign unused = ^{update_i, report_i.qp, response_i.qp};

  logic unused_several;

  id_queue #(.Ids(NumQps), .IdBits(QpIndexBits)) u_changed (
    .clk_i,
    .rst_ni,
    .push_i     (update_i.turns || (update_i.write_state && update_i.state == QpStateError)),
    .push_id_i  (update_i.side.qp),
    .out_valid_o(changed_valid),
    .out_ready_i(take && origin == CauseState),
    .out_id_o   (changed_qp),
    .several_o  (unused_several)
  );

  assign offered[CauseResponse] = response_valid_i;
  assign offered[CauseReport] = report_valid_i;
  assign offered[CauseState] = changed_valid;
  // A waiting report may be about to restart this very timer.
  assign offered[CauseTimer] = expired_valid_i && !report_valid_i && !(engaged_i && same_qp_q);

  // Both QPs have stood for a cycle by the time that the completer can take an event.
  always_ff @(posedge clk_i) same_qp_q <= engaged_qp_i == expired_qp_i;

  assign event_valid_o    = offered != '0 && !pause_i;
  assign take             = event_valid_o && event_ready_i;
  assign response_ready_o = take && origin == CauseResponse;
  assign report_ready_o   = take && origin == CauseReport;

  arbiter #(.Inputs(4)) u_origins (
    .clk_i,
    .rst_ni,
    .request_i(offered),
    .taken_i  (take),
    .grant_o  (origin)
  );

  always_comb begin
    event_o = '{
        cause: cause_e'(origin),
        qp: expired_qp_i,
        responds: origin == CauseResponse || (origin == CauseReport && report_i.kind == ReportSent),
        edited: origin == CauseReport && report_i.kind == ReportEdited,
        response: response_i,
        report: report_i
    };
    // Nobody acknowledges an unreliable message or a bind, so its report stands in.
    if (origin == CauseReport) begin
      event_o.response.opcode         = OpAcknowledge;
      event_o.response.syndrome       = Acknowledged;
      event_o.response.psn            = psn_t'(report_i.psn);
      event_o.response.payload.length = '0;
    end
    if (origin == CauseResponse) event_o.qp = response_i.qp;
    if (origin == CauseReport) event_o.qp = report_i.qp;
    if (origin == CauseState) event_o.qp = changed_qp;
  end

  assign busy_o = offered != '0;
endmodule

// Merges everything that the completer acts on into one stream. Combinational from its inputs.
module completer_events
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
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
  output logic             event_valid_o,
  input  logic             event_ready_i,
  output completer_event_t event_o,
  output logic             busy_o
);
  logic [3:0] offered;
  logic [1:0] origin;
  logic failed_valid, take, same_qp_q;
  qp_t failed_qp;

  logic unused;
  assign unused = ^{update_i, report_i.qp, response_i.qp};

  logic unused_several;

  id_queue #(.Ids(NumQps), .IdBits(QpIndexBits)) u_failed (
    .clk_i,
    .rst_ni,
    .push_i     (update_i.write_state && update_i.state == QpStateError),
    .push_id_i  (update_i.side.qp),
    .out_valid_o(failed_valid),
    .out_ready_i(take && origin == CauseErrorState),
    .out_id_o   (failed_qp),
    .several_o  (unused_several)
  );

  assign offered[CauseResponse] = response_valid_i;
  assign offered[CauseReport] = report_valid_i;
  assign offered[CauseErrorState] = failed_valid;
  // A waiting report may be about to restart this very timer.
  assign offered[CauseTimer] = expired_valid_i && !report_valid_i && !(engaged_i && same_qp_q);

  // Both QPs have stood for a cycle by the time that the completer can take an event.
  always_ff @(posedge clk_i) same_qp_q <= engaged_qp_i == expired_qp_i;

  assign event_valid_o    = offered != '0;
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
    event_o = '{cause: cause_e'(origin), qp: expired_qp_i, response: response_i, report: report_i};
    if (origin == CauseResponse) event_o.qp = response_i.qp;
    if (origin == CauseReport) event_o.qp = report_i.qp;
    if (origin == CauseErrorState) event_o.qp = failed_qp;
  end

  assign busy_o = event_valid_o;
endmodule

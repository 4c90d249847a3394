// Decides what follows from an event: go back, wait, fail, and what becomes of the QP's timer.
// Combinational.
module retry_policy
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import transport_pkg::*;
(
  input  news_e         news_i,
  input  status_e       fatal_status_i,
  input  logic          progressed_i,  // The oldest unacknowledged PSN has moved.
  input  logic          outstanding_i,
  input  logic          fault_is_due_i,  // It is the oldest message's.
  input  logic          fault_is_past_i,
  input  logic          sent_epoch_i,
  input  retry_limits_t limits_i,
  input  retries_t      retries_i,
  input  oldest_t       oldest_i,
  output retries_t      retries_o,
  output oldest_t       oldest_o,
  output logic          pokes_o,
  output status_e       status_o,      // Of the oldest descriptor, if the QP fails now.
  output logic          sets_timer_o,
  output timer_kind_e   timer_o,
  output logic          timed_out_o
);
  localparam logic [2:0] Endless = 3'd7;

  logic goes_back, retries, holding, has_fault;

  assign holding     = oldest_i.hold && !progressed_i;
  assign has_fault   = retries_i.fault != StatusSuccess;
  assign timed_out_o = news_i == NewsTimeout && !holding && outstanding_i && !oldest_i.failed;

  always_comb begin
    retries_o = retries_i;
    oldest_o  = oldest_i;
    status_o  = StatusSuccess;
    if (progressed_i) {retries_o.used, retries_o.not_ready_used, retries_o.went_back} = '0;
    oldest_o.hold = holding && news_i != NewsTimeout;
    goes_back     = oldest_i.hold && !oldest_o.hold;
    retries       = timed_out_o || (news_i == NewsGap && !holding && !retries_o.went_back);

    if (news_i == NewsTimeout) retries_o.went_back = 1'b0;
    if (retries) begin
      if (retries_o.used >= limits_i.count) status_o = StatusRetryExceeded;
      retries_o.used      = retries_o.used + 3'd1;
      retries_o.went_back = news_i == NewsGap;
      goes_back           = 1'b1;
    end
    if (news_i == NewsNotReady && !holding) begin
      if (retries_o.not_ready_used >= limits_i.not_ready_count
          && limits_i.not_ready_count != Endless)
        status_o = StatusRnrRetryExceeded;
      retries_o.not_ready_used = retries_o.not_ready_used + 3'(retries_o.not_ready_used != '1);
      retries_o.used           = '0;
      oldest_o.hold            = 1'b1;
      goes_back                = 1'b1;
    end
    if (news_i == NewsFatal) status_o = fatal_status_i;

    if (has_fault && fault_is_due_i) status_o = retries_i.fault;
    else if (has_fault && fault_is_past_i) begin
      // Only a needless resend failed, but nothing has been sent since.
      retries_o.fault = StatusSuccess;
      goes_back       = 1'b1;
    end

    // If nothing has left since the last rewind, that one still serves.
    if (goes_back) oldest_o.rewind_epoch = !sent_epoch_i;
    if (oldest_i.failed || news_i == NewsErrorState) status_o = StatusSuccess;
    if (status_o != StatusSuccess || news_i == NewsErrorState) oldest_o.failed = 1'b1;
    if (oldest_o.failed) oldest_o.hold = 1'b0;
    pokes_o = !oldest_i.failed && (goes_back || oldest_o.failed);

    // After a rewind the timer rests until the resent packet leaves. It is never stopped for lack
    // of work, which would race with the next packet: it runs out, and nothing comes of it.
    sets_timer_o = pokes_o || news_i == NewsTimeout
        || (!oldest_o.hold && (progressed_i || news_i == NewsStarted));
    if (oldest_o.hold && news_i != NewsNotReady) sets_timer_o = 1'b0;
    if (oldest_o.hold) timer_o = TimerNotReady;
    else if (goes_back || oldest_o.failed || news_i == NewsTimeout) timer_o = TimerOff;
    else timer_o = TimerAck;
  end
endmodule

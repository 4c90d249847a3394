// Gets each outgoing packet's payload on its way from the host: walks the list, checks the key of
// every piece, and starts the gather. The packet comes out once its payload is on the chip.
module payload_fetch
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumKeys = 2
) (
  input  logic           clk_i,
  input  logic           rst_ni,
  input  key_update_t    key_update_i,
  input  logic           line_valid_i,
  input  line_t          line_i,
  output list_position_t freed_o,
  input  logic           job_valid_i,
  output logic           job_ready_o,
  input  send_job_t      job_i,
  output logic           gather_valid_o,
  input  logic           gather_ready_i,
  output gather_t        gather_o,
  output logic           inline_valid_o,
  input  logic           inline_ready_i,
  output beat_t          inline_o,
  input  logic           gathered_valid_i,
  output logic           gathered_ready_o,
  input  logic           gathered_error_i,
  output logic           prepared_valid_o,
  input  logic           prepared_ready_i,
  output prepared_t      prepared_o,
  output counts_t        counts_o,
  output logic           busy_o
);
  localparam int unsigned Packets = 128;

  typedef struct packed {
    credentials_t credentials;
    outgoing_t    outgoing;
  } walked_t;

  typedef struct packed {
    payload_length_t length;
    logic            is_inline;
    logic            unreadable;
    logic            last;
    logic            list_ended;
    outgoing_t       outgoing;
  } checked_t;

  logic job_valid, job_ready, piece_valid, piece_ready, checked_valid, checked_ready, allowed;
  logic packet_room, packet_valid, unused_starved;
  send_job_t job;
  piece_t piece;
  walked_t walked;
  checked_t checked;
  right_e right;
  address_t device_address;
  status_e status, status_q;
  prepared_t packet;

  small_fifo #(.T(send_job_t)) u_jobs (
    .clk_i,
    .rst_ni,
    .in_valid_i (job_valid_i),
    .in_ready_o (job_ready_o),
    .in_i       (job_i),
    .out_valid_o(job_valid),
    .out_ready_i(job_ready),
    .out_o      (job)
  );

  list_walker #(.T(walked_t)) u_walker (
    .clk_i,
    .rst_ni,
    .line_valid_i,
    .line_i,
    .freed_o,
    .in_valid_i (job_valid),
    .in_ready_o (job_ready),
    .walk_i     (job.walk),
    .in_i       ('{credentials: job.credentials, outgoing: job.outgoing}),
    .inline_valid_o,
    .inline_ready_i,
    .inline_o,
    .out_valid_o(piece_valid),
    .out_ready_i(piece_ready),
    .piece_o    (piece),
    .out_o      (walked),
    .starved_o  (unused_starved)
  );

  always_comb begin
    if (piece.is_inline || piece.length == '0) right = RightNone;
    else right = walked.outgoing.side.responder ? RightRemoteRead : RightLocalRead;
  end

  key_check #(.T(checked_t), .NumKeys(NumKeys)) u_keys (
    .clk_i,
    .rst_ni,
    .key_update_i,
    .in_valid_i(piece_valid),
    .in_ready_o(piece_ready),
    .access_i('{
        right: right,
        qpn: walked.credentials.qpn,
        domain: walked.credentials.domain,
        key: piece.key,
        address: piece.address,
        length: 32'(piece.length)
    }),
    .in_i('{
        length: piece.length,
        is_inline: piece.is_inline,
        unreadable: piece.unreadable,
        last: piece.last,
        list_ended: piece.list_ended,
        outgoing: walked.outgoing
    }),
    .out_valid_o(checked_valid),
    .out_ready_i(checked_ready),
    .allowed_o  (allowed),
    .address_o  (device_address),
    .out_o      (checked)
  );

  // The first fault among a packet's pieces is the packet's.
  always_comb begin
    if (status_q != StatusSuccess) status = status_q;
    else if (checked.unreadable) status = StatusLocalOperationError;
    else if (!allowed)
      status = checked.outgoing.side.responder ? StatusRemoteAccessError
          : StatusLocalProtectionError;
    else if (checked.list_ended) status = StatusLocalLengthError;
    else status = StatusSuccess;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) status_q <= StatusSuccess;
    else if (checked_valid && checked_ready) status_q <= checked.last ? StatusSuccess : status;
  end

  assign checked_ready  = gather_ready_i && packet_room;
  assign gather_valid_o = checked_valid && packet_room;
  assign gather_o = '{
      address: device_address,
      length: checked.length,
      is_inline: checked.is_inline,
      bad: !allowed || checked.unreadable || checked.list_ended,
      last: checked.last,
      summed: checked.outgoing.checksums ? checked.outgoing.payload_length : '0
  };

  fifo #(.T(prepared_t), .Depth(Packets)) u_packets (
    .clk_i,
    .rst_ni,
    .in_valid_i (checked_valid && gather_ready_i && checked.last),
    .in_ready_o (packet_room),
    .in_i       ('{outgoing: checked.outgoing, status: status}),
    .out_valid_o(packet_valid),
    .out_ready_i(gathered_valid_i && prepared_ready_i),
    .out_o      (packet)
  );

  assign prepared_valid_o = packet_valid && gathered_valid_i;
  assign gathered_ready_o = packet_valid && prepared_ready_i;

  always_comb begin
    prepared_o = packet;
    if (packet.status == StatusSuccess && gathered_error_i)
      prepared_o.status = StatusLocalProtectionError;
  end

  assign counts_o = '{
      tx_key_faults: checked_valid && checked_ready && !allowed,
      stall_gather_cycles: packet_valid && !gathered_valid_i,
      default: 1'b0
  };
  assign busy_o = job_valid || checked_valid || packet_valid;
endmodule

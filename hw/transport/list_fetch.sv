// Starts the read of each job's scatter list, and queues the job until it is back, so that the
// reads of many packets overlap. Two-cycle latency, one job per cycle.
module list_fetch
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic           clk_i,
  input  logic           rst_ni,
  input  qp_update_t     update_i,
  input  qp_config_t     settings_i,
  input  logic           job_valid_i,
  output logic           job_ready_o,
  input  receive_job_t   job_i,
  output logic           read_valid_o,
  input  logic           read_ready_i,
  output line_read_t     read_o,
  input  list_position_t freed_i,
  output logic           out_valid_o,
  input  logic           out_ready_i,
  output walk_t          walk_o,
  output located_t       located_o,
  input  logic           atomic_ready_i,  // An atomic job is always there before its piece.
  output atomic_job_t    atomic_o,
  output logic           busy_o
);
  localparam int unsigned Jobs = 256;

  typedef struct packed {
    credentials_t credentials;
    ring_t        send_ring;
    ring_t        receive_ring;
    ring_t        response_ring;
    logic [1:0]   receive_stride_log2;
    logic [4:0]   receive_sges;
  } settings_t;

  typedef struct packed {
    walk_t    walk;
    located_t located;
  } queued_t;

  settings_t settings;
  receive_job_t job;
  ring_t ring;
  logic job_valid, moves, has_room, read_room, job_room, atomic_room, list_room_q, is_receive;
  logic atomic_valid;
  logic [2:0] units;
  logic [4:0] slots;
  logic [57:0] line;
  list_position_t allocated_q, end_position;

  logic unused;
  assign unused = ^{settings_i, update_i, job.rq};

  stream_register #(.T(receive_job_t)) u_lookup (
    .clk_i,
    .rst_ni,
    .in_valid_i (job_valid_i),
    .in_ready_o (job_ready_o),
    .in_i       (job_i),
    .out_valid_o(job_valid),
    .out_ready_i(has_room),
    .out_o      (job)
  );

  ram #(.T(settings_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_settings (
    .clk_i,
    .write_i      (update_i.write_settings),
    .write_index_i(update_i.side.qp),
    .write_data_i('{
        credentials: '{domain: settings_i.domain, qpn: settings_i.qpn},
        send_ring: ring_at(settings_i.send_ring, settings_i.send_ring_log2),
        receive_ring: ring_at(settings_i.receive_ring, settings_i.receive_ring_log2),
        response_ring: ring_at(settings_i.response_ring, settings_i.response_ring_log2),
        receive_stride_log2: settings_i.receive_stride_log2,
        receive_sges: settings_i.receive_sges
    }),
    .read_i      (job_valid_i && job_ready_o),
    .read_index_i(job_i.rq),
    .read_data_o (settings)
  );

  assign has_room   = read_room && job_room && atomic_room && list_room_q;
  assign moves      = job_valid && has_room;
  assign is_receive = job.source == SourceBareList;

  always_comb begin
    case (job.source)
      SourceBareList: begin
        ring  = settings.receive_ring;
        units = 3'd1 << settings.receive_stride_log2;
        slots = settings.receive_sges;
      end
      SourceSendList: begin
        ring  = settings.send_ring;
        units = job.units;
        slots = 5'(job.sge_count);
      end
      default: begin
        ring  = settings.response_ring;
        units = '0;
        slots = 5'd1;
      end
    endcase
  end

  assign line = ring_line(ring, job.placement.outcome.index,
                          is_receive ? settings.receive_stride_log2 : '0);
  assign end_position = allocated_q + list_position_t'(units);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) allocated_q <= '0;
    else if (moves) allocated_q <= end_position;
    // One cycle old, so it leaves room for two descriptors.
    list_room_q <= allocated_q - freed_i < list_position_t'(ListUnits - 2 * MaxDescriptorUnits);
  end

  small_fifo #(.T(line_read_t)) u_reads (
    .clk_i,
    .rst_ni,
    .in_valid_i (moves && units != '0),
    .in_ready_o (read_room),
    .in_i       ('{line: line, beats: 7'(units)}),
    .out_valid_o(read_valid_o),
    .out_ready_i(read_ready_i),
    .out_o      (read_o)
  );

  small_fifo #(.T(atomic_job_t), .Depth(32)) u_atomics (
    .clk_i,
    .rst_ni,
    .in_valid_i (moves && has_operands(job.placement.deed)),
    .in_ready_o (atomic_room),
    .in_i       ('{operands: job.operands, response_ring: settings.response_ring}),
    .out_valid_o(atomic_valid),
    .out_ready_i(atomic_ready_i),
    .out_o      (atomic_o)
  );

  always_ff @(posedge clk_i) begin
    if (rst_ni && atomic_ready_i) AtomicIsThere_A : assert (atomic_valid);
  end

  fifo #(.T(queued_t), .Depth(Jobs), .Quick(1'b1)) u_jobs (
    .clk_i,
    .rst_ni,
    .in_valid_i(moves),
    .in_ready_o(job_room),
    .in_i('{
        walk: '{
            source: job.source,
            position: allocated_q,
            end_position: end_position,
            frees: 1'b1,
            slots: slots,
            offset: job.offset,
            length: job.placement.right == RightNone ? '0 : job.placement.payload.length,
            address: job.address,
            key: job.key
        },
        located: '{credentials: settings.credentials, response_line: line, placement: job.placement}
    }),
    .out_valid_o,
    .out_ready_i,
    .out_o     ({walk_o, located_o})
  );

  assign busy_o = job_valid || out_valid_o;
endmodule

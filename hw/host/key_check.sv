// Checks an access against its key, and translates its address. Two-cycle latency, one access per
// cycle. in_ready_o depends combinationally on out_ready_i. For NumKeys cycles after reset it
// clears its copy of the key table, and no key is valid.
module key_check
  import abi_pkg::*;
  import engine_pkg::*;
  import roce_pkg::*;
#(
  parameter type         T       = logic,  // Carried along.
  parameter int unsigned NumKeys = 4096    // A power of two.
) (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  key_update_t key_update_i,
  input  logic        in_valid_i,
  output logic        in_ready_o,
  input  access_t     access_i,
  input  T            in_i,
  output logic        out_valid_o,
  input  logic        out_ready_i,
  output logic        allowed_o,
  output address_t    address_o,
  output T            out_o
);
  localparam int unsigned Bits = $clog2(NumKeys);
  typedef logic [31-KeyTagBits:0] index_t;

  typedef struct packed {
    right_e                right;
    logic                  in_table;
    logic [KeyTagBits-1:0] tag;
    logic [15:0]           domain;
    qpn_t                  qpn;
    address_t              address;
    logic [64:0]           limit;  // The extra bit keeps an access from wrapping into bounds.
  } lookup_t;

  logic [Bits:0] sweep_q;
  logic sweeping, lookup_valid_q, advance, accept;
  index_t     index;
  lookup_t    lookup_q;
  T           carried_q;
  key_entry_t written, entry;

  function automatic logic grants(right_e right);
    case (right)
      RightLocalRead:    return entry.kind == KeyKindRegion;
      RightLocalWrite:   return entry.kind == KeyKindRegion && entry.local_write;
      RightRemoteRead:   return entry.remote_read;
      RightRemoteWrite:  return entry.remote_write;
      RightRemoteAtomic: return entry.remote_atomic;
      default:           return 1'b0;
    endcase
  endfunction

  assign sweeping   = !sweep_q[Bits];
  assign index      = access_i.key[31:KeyTagBits];
  assign advance    = !out_valid_o || out_ready_i;
  assign in_ready_o = !lookup_valid_q || advance;
  assign accept     = in_valid_i && in_ready_o;

  always_comb begin
    written       = key_update_i.entry;
    written.valid = key_update_i.entry.valid && !sweeping;
  end

  ram #(.T(key_entry_t), .Depth(NumKeys), .IndexBits($bits(index_t))) u_table (
    .clk_i,
    .write_i      (key_update_i.valid || sweeping),
    .write_index_i(sweeping ? index_t'(sweep_q) : key_update_i.index),
    .write_data_i (written),
    .read_i       (accept),
    .read_index_i (index),
    .read_data_o  (entry)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      sweep_q        <= '0;
      lookup_valid_q <= 1'b0;
      out_valid_o    <= 1'b0;
    end else begin
      if (sweeping) sweep_q <= sweep_q + 1'b1;
      if (in_ready_o) lookup_valid_q <= in_valid_i;
      if (advance) out_valid_o <= lookup_valid_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (lookup_valid_q && advance) begin
      out_o <= carried_q;
      address_o <= lookup_q.address + (lookup_q.right == RightNone ? '0 : entry.shift);
      allowed_o <= lookup_q.right == RightNone
          || (lookup_q.in_table && entry.valid && entry.tag == lookup_q.tag
              && entry.domain == lookup_q.domain && grants(lookup_q.right)
              && (entry.kind != KeyKindWindow2 || entry.qpn == lookup_q.qpn)
              && lookup_q.address >= entry.start && lookup_q.limit <= {1'b0, entry.limit});
    end
    if (accept) begin
      carried_q <= in_i;
      lookup_q <= '{
          right: access_i.right,
          in_table: index >> Bits == '0 && !sweeping,
          tag: access_i.key[KeyTagBits-1:0],
          domain: access_i.domain,
          qpn: access_i.qpn,
          address: access_i.address,
          limit: 65'(access_i.address) + 65'(access_i.length)
      };
    end
  end
endmodule

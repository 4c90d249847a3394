#pragma once

#include <array>
#include <string_view>

namespace skerry::sim {

// A stage of the pipeline, and the signals that show what goes through it.
struct Stage {
  std::string_view title;
  std::string_view scope;    // Below the top module. Without one, the signals are the NIC's pins.
  std::string_view signals;  // Separated by spaces.
  bool open = true;
};

// In the order in which data flows: out through the requester, and in through the responder and
// the completer. A stream is taken at a block's port, so that the block's own waveform has it.
inline constexpr std::array kPipeline = std::to_array<Stage>({
    {"clock", "", "clk_i idle_o irq_o"},
    {"register write", "", "s_axil_awvalid_i s_axil_awaddr_i s_axil_wdata_i", false},
    {"doorbell", "u_transport",
     "doorbell_valid_i doorbell_i.kind doorbell_i.word.target doorbell_i.word.index"},
    {"scheduler", "u_transport.u_transmit",
     "batch_valid batch_ready batch.side.qp batch.side.responder batch.index batch.units", false},
    {"DMA read", "",
     "m_axi_arvalid_o m_axi_arready_i m_axi_arid_o m_axi_araddr_o m_axi_arlen_o m_axi_rvalid_i "
     "m_axi_rid_i m_axi_rresp_i m_axi_rdata_i",
     false},
    {"descriptor", "u_transport.u_transmit",
     "work_valid work_ready work.side.qp work.index work.opcode work.record.length"},
    {"requester", "u_transport.u_transmit.u_requester",
     "state action_q job_valid_o job_ready_i job_o.outgoing.opcode job_o.outgoing.psn"},
    {"gather", "u_host",
     "gather_valid_i gather_ready_o gather_i.address gather_i.length gathered_valid_o "
     "gathered_error_o",
     false},
    {"packet out", "u_net",
     "tx_packet_valid_i tx_packet_ready_o tx_packet_i.opcode tx_packet_i.qpn tx_packet_i.psn "
     "tx_packet_i.syndrome.kind tx_packet_i.payload_length"},
    {"wire out", "", "tx_tvalid_o tx_tready_i tx_tlast_o tx_tuser_size_o tx_tdata_o", false},
    {"wire in", "", "rx_tvalid_i rx_tlast_i rx_tuser_error_i rx_tdata_i", false},
    {"packet in", "u_net",
     "rx_packet_valid_o rx_packet_ready_i rx_packet_o.opcode rx_packet_o.qpn rx_packet_o.psn "
     "rx_packet_o.syndrome.kind rx_packet_o.payload_length"},
    {"dispatch", "u_transport.u_receive.u_dispatch", "state verdict"},
    {"responder", "u_transport.u_receive.u_responder",
     "request_valid_i request_ready_o request_i.qp request_i.psn state action_q"},
    {"completer", "u_transport.u_receive.u_completer",
     "event_valid_i event_i.cause event_i.qp step_q match_q news_q", false},
    {"timers", "u_transport.u_receive", "timer_valid timer.qp timer.kind expired_valid expired_qp",
     false},
    {"scatter", "u_host",
     "scatter_valid_i scatter_ready_o scatter_i.address scatter_i.length scattered_o "
     "scattered_error_o",
     false},
    {"DMA write", "",
     "m_axi_awvalid_o m_axi_awready_i m_axi_awaddr_o m_axi_awlen_o m_axi_wvalid_o m_axi_wstrb_o "
     "m_axi_wdata_o m_axi_bvalid_i m_axi_bresp_i",
     false},
    {"acknowledgement", "u_transport.u_transmit",
     "ack_valid ack_ready ack.qp ack.syndrome.kind ack.psn", false},
    {"completion", "u_host",
     "cq_request_valid_i cq_request_i.qpn cq_request_i.kind cq_request_i.status "
     "cq_request_i.index notice_valid_i notice_i.kind"},
});

}  // namespace skerry::sim

#include "sim/nic/engine.h"

#include <Vskerry_nic.h>
#include <verilated.h>

#include <bit>
#include <cstring>
#include <iostream>
#include <limits>

#include "tools/rtl/verilator_output.h"

namespace skerry::sim {
namespace {

static_assert(std::endian::native == std::endian::little, "beats are copied as they lie in memory");

constexpr int kRandomReset = 2;

void Drive(const Inputs& in, Vskerry_nic& pins) {
  pins.rst_ni = static_cast<CData>(!in.in_reset);
  pins.time_ns_i = in.time_ns;

  pins.s_axil_awvalid_i = in.control.aw_valid;
  pins.s_axil_awaddr_i = in.control.aw_address;
  pins.s_axil_wvalid_i = in.control.w_valid;
  pins.s_axil_wdata_i = in.control.w_data;
  pins.s_axil_bready_i = in.control.b_ready;
  pins.s_axil_arvalid_i = in.control.ar_valid;
  pins.s_axil_araddr_i = in.control.ar_address;
  pins.s_axil_rready_i = in.control.r_ready;

  pins.m_axi_awready_i = in.aw_ready;
  pins.m_axi_wready_i = in.w_ready;
  pins.m_axi_bvalid_i = in.b.valid;
  pins.m_axi_bid_i = in.b.id;
  pins.m_axi_bresp_i = in.b.resp;
  pins.m_axi_arready_i = in.ar_ready;
  pins.m_axi_rvalid_i = in.r.valid;
  pins.m_axi_rid_i = in.r.id;
  pins.m_axi_rresp_i = in.r.resp;
  pins.m_axi_rlast_i = in.r.last;
  std::memcpy(pins.m_axi_rdata_i.data(), in.r_data.data(), kBeatBytes);

  pins.tx_tready_i = in.tx_ready;
  pins.rx_tvalid_i = in.rx.valid;
  pins.rx_tkeep_i = in.rx.lanes;
  pins.rx_tlast_i = in.rx.last;
  pins.rx_tuser_error_i = static_cast<CData>(in.rx.user);
  std::memcpy(pins.rx_tdata_i.data(), in.rx.data.data(), kBeatBytes);
}

void SampleControl(const Vskerry_nic& pins, Outputs::Control& out) {
  out.aw_ready = pins.s_axil_awready_o != 0;
  out.w_ready = pins.s_axil_wready_o != 0;
  out.ar_ready = pins.s_axil_arready_o != 0;
  out.b.valid = pins.s_axil_bvalid_o != 0;
  out.b.resp = pins.s_axil_bresp_o;
  out.r.valid = pins.s_axil_rvalid_o != 0;
  out.r.resp = pins.s_axil_rresp_o;
  out.r.word = pins.s_axil_rdata_o;
}

void Sample(const Vskerry_nic& pins, Outputs& out) {
  out.idle = pins.idle_o != 0;
  out.irq = pins.irq_o != 0;
  out.wake_at_ns = pins.wake_at_o;
  SampleControl(pins, out.control);

  out.aw = {.valid = pins.m_axi_awvalid_o != 0,
            .id = pins.m_axi_awid_o,
            .len = pins.m_axi_awlen_o,
            .size = pins.m_axi_awsize_o,
            .burst = pins.m_axi_awburst_o,
            .address = pins.m_axi_awaddr_o};
  out.ar = {.valid = pins.m_axi_arvalid_o != 0,
            .id = pins.m_axi_arid_o,
            .len = pins.m_axi_arlen_o,
            .size = pins.m_axi_arsize_o,
            .burst = pins.m_axi_arburst_o,
            .address = pins.m_axi_araddr_o};
  out.w.valid = pins.m_axi_wvalid_o != 0;
  out.w.last = pins.m_axi_wlast_o != 0;
  out.w.lanes = pins.m_axi_wstrb_o;
  std::memcpy(out.w.data.data(), pins.m_axi_wdata_o.data(), kBeatBytes);
  out.b_ready = pins.m_axi_bready_o != 0;
  out.r_ready = pins.m_axi_rready_o != 0;

  out.tx.valid = pins.tx_tvalid_o != 0;
  out.tx.last = pins.tx_tlast_o != 0;
  out.tx.user = pins.tx_tuser_size_o;
  out.tx.lanes = pins.tx_tkeep_o;
  std::memcpy(out.tx.data.data(), pins.tx_tdata_o.data(), kBeatBytes);
}

}  // namespace

Engine::Engine(const std::string& name, std::optional<std::uint64_t> power_up_seed,
               VerilatedContext* shared_context)
    : own_context_(shared_context == nullptr ? std::make_unique<VerilatedContext>() : nullptr),
      context_(shared_context == nullptr ? *own_context_ : *shared_context) {
  if (own_context_) {
    context_.threads(1);
  }
  context_.fatalOnError(false);
  context_.randReset(power_up_seed ? kRandomReset : 0);
  // Verilator takes a seed of zero as a request for a different one each time.
  context_.randSeed(1 +
                    static_cast<int>(power_up_seed.value_or(0) % std::numeric_limits<int>::max()));
  Verilated::threadContextp(&context_);
  model_ = std::make_unique<Vskerry_nic>(&context_, name.c_str());
}

Engine::~Engine() {
  Verilated::threadContextp(&context_);
  model_.reset();
  Verilated::threadContextp(Verilated::defaultContextp());
}

void Engine::LowerClock(const Inputs& in) {
  // Assertions would trip over the random state that reset has yet to clear.
  if (in.in_reset || model_->rst_ni == 0) {
    context_.assertOn(!in.in_reset);
  }
  Drive(in, *model_);
  model_->clk_i = 0;
  Evaluate();
}

void Engine::RaiseClock(Outputs& out) {
  model_->clk_i = 1;
  Evaluate();
  Sample(*model_, out);
}

void Engine::Evaluate() {
  Verilated::threadContextp(&context_);
  context_.time(model_->time_ns_i);
  DivertVerilatorOutput(&printed_);
  model_->eval();
  DivertVerilatorOutput(nullptr);
  if (!printed_.empty() && !context_.gotError()) {
    std::cerr << printed_;  // From $display. Standard output belongs to the program.
    printed_.clear();
  }
}

bool Engine::failed() const { return !printed_.empty(); }

std::string Engine::failure() const {
  // Leaves out the time stamp before the assertion's line, and the $stop after it.
  const std::size_t error = printed_.find("%Error");
  const std::size_t begin = error == std::string::npos ? 0 : error;
  return printed_.substr(begin, printed_.find('\n', begin) - begin);
}

}  // namespace skerry::sim

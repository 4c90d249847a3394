// The arithmetic that joins the other two key proofs, for all 64-bit values. Whatever the entry of
// a region or of a window on it permits lies inside the device range that the host registered.
module key_bounds_proof
  import abi_pkg::*;
  import engine_pkg::*;
  import key_spec_pkg::*;
(
  input key_config_t config_i,
  input key_entry_t  region_i,
  input key_edit_t   edit_i,
  input key_entry_t  window_i,
  input access_t     access_i
);
  address_t offset, in_region;
  sum_t reach;
  logic by_region, by_window, writes;

  assign offset = access_i.address - config_i.start;
  assign reach = sum_t'(offset) + sum_t'(access_i.length);
  assign by_region = describes_region(region_i, config_i)
      && spans(region_i, access_i.address, 64'(access_i.length));

  assign in_region = access_i.address + (edit_i.binding.zero_based ? edit_i.address : '0);
  assign writes = access_i.right inside {RightLocalWrite, RightRemoteWrite, RightRemoteAtomic};
  assign by_window = admits_bind(region_i, edit_i) && describes_window(window_i, edit_i, region_i)
      && permits(window_i, access_i);

  always_comb begin
    // describes_region says that the device range does not wrap.
    if (by_region) begin
      KeepsItsOffset_A : assert (translate(region_i, access_i.address)
                                 == config_i.device_address + offset);
      EndsInTheDeviceRange_A : assert (reach <= sum_t'(config_i.length));
    end

    // An access through a window is one that the region spans, so the above holds for it too.
    if (by_window) begin
      WindowLiesInItsRegion_A : assert (spans(region_i, in_region, 64'(access_i.length)));
      WindowTranslatesAsItsRegion_A : assert (translate(window_i, access_i.address)
                                              == translate(region_i, in_region));
      WindowKeepsToTheDomain_A : assert (access_i.domain == region_i.domain);
      if (writes) WindowWritesOnlyWhatIsWritable_A : assert (region_i.local_write);
    end

    ReachesARegionsLastByte_C : cover (by_region && access_i.length != '0
                                       && reach == sum_t'(config_i.length));
    WritesThroughAWindow_C : cover (by_window && writes && in_region != access_i.address);
  end
endmodule

// What keys mean. The three key proofs meet in these functions: key_commands writes only entries
// that they describe, key_check passes only what they permit, and key_bounds draws the conclusion.
package key_spec_pkg;
  import abi_pkg::*;
  import engine_pkg::*;

  typedef logic [64:0] sum_t;  // Of two addresses or lengths, so that nothing wraps.
  typedef logic [31-KeyTagBits:0] key_index_t;
  typedef logic [KeyTagBits-1:0] key_tag_t;

  /* verilator lint_off UNUSEDSIGNAL */
  function automatic key_index_t index_of(logic [31:0] key);
    return key[31:KeyTagBits];
  endfunction

  function automatic logic is_region(key_entry_t entry);
    return entry.valid && entry.kind == KeyKindRegion;
  endfunction

  function automatic logic is_bound(key_entry_t entry);
    return entry.valid && entry.kind != KeyKindRegion;
  endfunction

  function automatic logic spans(key_entry_t entry, address_t address, logic [63:0] length);
    return address >= entry.start && sum_t'(address) + sum_t'(length) <= sum_t'(entry.limit);
  endfunction

  function automatic logic has_right(key_entry_t entry, right_e right);
    return (right == RightLocalRead && is_region(entry))
        || (right == RightLocalWrite && is_region(entry) && entry.local_write)
        || (right == RightRemoteRead && entry.remote_read)
        || (right == RightRemoteWrite && entry.remote_write)
        || (right == RightRemoteAtomic && entry.remote_atomic);
  endfunction

  function automatic logic permits(key_entry_t entry, access_t access);
    return entry.valid && entry.tag == key_tag_t'(access.key) && entry.domain == access.domain
        && (entry.kind != KeyKindWindow2 || entry.qpn == access.qpn)
        && has_right(entry, access.right) && spans(entry, access.address, 64'(access.length));
  endfunction

  function automatic address_t translate(key_entry_t entry, address_t address);
    return address + entry.shift;
  endfunction

  // The entry is the region that the host asked for, and neither of its ranges wraps.
  function automatic logic describes_region(key_entry_t entry, key_config_t asked);
    return is_region(entry) && entry.tag == key_tag_t'(asked.key) && entry.domain == asked.domain
        && entry.local_write == asked.local_write && entry.remote_write == asked.remote_write
        && entry.remote_read == asked.remote_read && entry.remote_atomic == asked.remote_atomic
        && entry.start == asked.start
        && sum_t'(entry.limit) == sum_t'(asked.start) + sum_t'(asked.length)
        && (sum_t'(asked.device_address) + sum_t'(asked.length)) >> 64 == '0
        && entry.shift == asked.device_address - asked.start;
  endfunction

  function automatic logic admits_bind(key_entry_t region, key_edit_t edit);
    return is_region(region) && region.tag == key_tag_t'(edit.binding.region_key)
        && region.domain == edit.domain && spans(region, edit.address, edit.binding.length)
        && (region.local_write || !(edit.binding.remote_write || edit.binding.remote_atomic));
  endfunction

  // The entry is the window that the bind asked for.
  function automatic logic describes_window(key_entry_t entry, key_edit_t edit, key_entry_t region);
    binding_t binding = edit.binding;
    return is_bound(entry) && entry.tag == key_tag_t'(edit.key) && entry.domain == edit.domain
        && entry.qpn == edit.qpn && entry.remote_write == binding.remote_write
        && entry.remote_read == binding.remote_read && entry.remote_atomic == binding.remote_atomic
        && entry.start == (binding.zero_based ? '0 : edit.address)
        && entry.limit == (binding.zero_based ? binding.length : edit.address + binding.length)
        && entry.shift == (binding.zero_based ? edit.address : '0) + region.shift;
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */
endpackage

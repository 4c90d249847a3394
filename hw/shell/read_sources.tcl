# Gives Vivado the sources of skerry_box, from the folder that //hw:export wrote.
proc skerry_read_sources {export_folder} {
  set list [open [file join $export_folder skerry_box.f]]
  set sources {}
  while {[gets $list source] >= 0} {
    lappend sources [file join $export_folder $source]
  }
  close $list
  read_verilog -sv $sources
}

ws_map_pkg.sv
ws_spi.sv
ws_registers.sv
ws_pipelines.sv
ws_records.sv
ws_fifo.sv
ws_sequencer.sv
ws_top.sv

// Way 1: the checker runs inside the simulation. Neither the design nor its testbench changes.
// A probe's ports are wider than any signal.
// verilator lint_off WIDTHEXPAND

bind toy_gpu warpsched_monitor #(.Device("device.toml"), .Level("policy")) monitor (
    .clk_i(clk), .rst_i(rst));

bind toy_gpu warpsched_probe #("launch") on_launch (
    .clk_i(clk), .rst_i(rst), .valid_i(req_valid && req_ready),
    .kernel_i(req_tag), .warps_i(req_warps), .shared_i(req_shared));
bind toy_gpu warpsched_probe #("place") on_place (
    .clk_i(clk), .rst_i(rst), .valid_i(place), .kernel_i(tag), .sm_i(place_sm));

bind toy_sm warpsched_probe #("start") on_start (
    .clk_i(clk), .rst_i(rst), .valid_i(start), .sm_i(Id), .warp_i(start_warp));
bind toy_sm warpsched_probe #("ready") on_ready (
    .clk_i(clk), .rst_i(rst), .sm_i(Id), .warps_i(operands));
bind toy_sm warpsched_probe #("issue") on_issue (
    .clk_i(clk), .rst_i(rst), .valid_i(issue), .sm_i(Id), .warp_i(issue_warp));
bind toy_sm warpsched_probe #("arrive") on_arrive (
    .clk_i(clk), .rst_i(rst), .valid_i(arrive), .sm_i(Id), .warp_i(issue_warp));
bind toy_sm warpsched_probe #("release") on_release (
    .clk_i(clk), .rst_i(rst), .valid_i(released != 0), .sm_i(Id), .warps_i(released));
bind toy_sm warpsched_probe #("exit") on_exit (
    .clk_i(clk), .rst_i(rst), .valid_i(exit), .sm_i(Id), .warp_i(issue_warp));
bind toy_sm warpsched_probe #("retire") on_retire (
    .clk_i(clk), .rst_i(rst), .valid_i(retire), .kernel_i(retire_tag));

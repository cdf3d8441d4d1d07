// Chooses an SM among those with room, as often as the device's rate allows.
module ws_choice
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input logic round_robin_i,
    input logic even_odd_i,

    input  slots_t room_i[Sms],  // at StepChoose; bit n says that n + 1 blocks fit
    output sms_t   chosen_o      // at StepReserve; one-hot, or empty
);
  typedef logic [bits_for(DispatchInterval+2*DispatchBlocks)-1:0] debt_t;
  localparam sms_t EvenSms = sms_t'({Sms{2'b01}});

  debt_t debt_q, debt;
  sms_t after_last_q, candidates, preferred, chosen;
  slots_t most;

  always_comb begin
    most = '0;
    for (int sm = 0; sm < Sms; sm++) most |= room_i[sm];
    candidates = '0;
    if (most[0] && debt_q < debt_t'(2 * DispatchBlocks)) begin
      for (int sm = 0; sm < Sms; sm++) begin
        candidates[sm] = round_robin_i ? room_i[sm][0] : room_i[sm] == most;
      end
    end
    preferred = candidates & (round_robin_i ? after_last_q : even_odd_i ? EvenSms : '0);
    chosen = preferred != '0 ? preferred & -preferred : candidates & -candidates;
  end

  ws_delay #(Sms, cycles(StepChoose, StepReserve)) u_chosen (
      .*, .data_i(chosen), .data_o(chosen_o)
  );

  assign debt = debt_q < debt_t'(DispatchBlocks) ? '0 : debt_q - debt_t'(DispatchBlocks);

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      debt_q <= '0;
      after_last_q <= '0;
    end else if (advance_i) begin
      debt_q <= candidates != '0 ? debt + debt_t'(DispatchInterval) : debt;
      if (chosen_o != '0) after_last_q <= -chosen_o & ~chosen_o;
    end
  end
endmodule

//! `warpsched cosim`, from outside the checkout.

use crate::shell::Shell;

#[test]
fn a_variant_of_the_model_alone_is_refused_by_name() {
    let message = Shell::new().refusal("cosim --placement by-id --set fit=best");
    assert!(message.contains("`placement`, `fit`"), "{message}");
}

#[test]
fn a_missing_verilator_is_named() {
    let shell = Shell::new();
    let mut command = shell.command("cosim");
    command.env("WARPSCHED_CACHE", "cache").env("WARPSCHED_VERILATOR", "absent");
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("co-simulation needs Verilator"));
}

#[test]
fn writing_the_rtl_replaces_nothing() {
    let shell = Shell::new();
    shell.ok("cosim --write-rtl rtl --device h100");
    assert!(shell.refusal("cosim --write-rtl rtl").contains("exists already"));
    assert!(shell.read("rtl/ws_config_pkg.sv").contains("Sms = 132;"));
}

#[cfg(feature = "verilator")]
mod with_verilator {
    use std::fs;

    use serde_json::Value;

    use super::*;

    /// A copy of the RTL in `rtl`, with one text replaced.
    fn changed(file: &str, from: &str, to: &str) -> Shell {
        let shell = Shell::new();
        shell.ok("cosim --write-rtl rtl");
        let text = shell.read(file);
        assert!(text.contains(from));
        shell.with(file, text.replace(from, to))
    }

    #[test]
    fn the_demo_agrees_on_what_run_reports() {
        let shell = Shell::new();
        let (cosim, run) = (shell.json("cosim"), shell.json("run --device fpga"));
        assert_eq!(cosim["passed"], true);
        assert_eq!(cosim["issues"], run["warp_instructions"]);
        assert_eq!(cosim["cycles"], run["cycles"].as_u64().unwrap() + 1);
    }

    #[test]
    fn all_five_papers_at_once_agree() {
        assert_eq!(Shell::new().json("cosim all-papers")["passed"], true);
    }

    #[test]
    fn a_change_to_the_rtl_fails_with_its_cycle_rule_and_waveform() {
        let shell = changed("rtl/ws_choice.sv", "{2'b01}", "{2'b10}");
        let report: Value =
            serde_json::from_str(&shell.exits(1, "cosim --rtl rtl --json").0).unwrap();
        let violation = &report["violation"];
        // The first block: 1 + launch_latency + dispatch_latency after the launch.
        assert_eq!((&violation["cycle"], &violation["rule"]), (&12.into(), &"sm-choice".into()));
        assert_eq!(
            (&violation["expected"]["sm"], &violation["seen"]["sm"]),
            (&0.into(), &1.into())
        );
        assert_eq!(violation["recent"][0]["event"], "launch");

        let waveform = report["waveform"].as_str().unwrap();
        let text = fs::read_to_string(waveform).unwrap();
        fs::remove_file(waveform).unwrap();
        assert!(text.contains(" chosen ") && text.contains("\n#24\n"));
    }

    #[test]
    fn rtl_that_does_not_build_is_bad_input() {
        let shell = changed("rtl/ws_issue.sv", "endmodule", "endmodul");
        assert!(shell.refusal("cosim --rtl rtl").contains("ws_issue.sv:"));
    }

    #[test]
    fn a_simulator_that_dies_is_no_pass() {
        let fatal = "always @(posedge clk_i) if (place_o.valid && !rst_i) $fatal;\nendmodule";
        let shell = changed("rtl/ws_gpu.sv", "endmodule", fatal);
        assert!(shell.refusal("cosim --rtl rtl").contains("the simulator stopped early"));
    }
}

use std::io::Cursor;

use super::*;

/// Edges come at 5, 15, 25 and so on. The design is in reset for the first and the fifth.
const VCD: &str = include_str!("sample.vcd");

const HEAD: &str =
    "scope = 'dut'\nclock = 'clk'\nreset = 'rst'\n[define]\ntwice = 'grant * 2'\nloop = 'loop'\n";

fn events(vcd: &[u8], map: &str) -> Result<Vec<String>, String> {
    let mut lines = Vec::new();
    let read = SignalMap::parse(map, Path::new("m")).and_then(|map| {
        Waveform::new(Cursor::new(vcd.to_vec()), "w")?.read(&map, |record| {
            lines.push(format!("{} {record}", record.cycle));
            Ok(true)
        })
    });
    read.map(|()| lines).map_err(|error| format!("{error:#}"))
}

/// An expression's value in cycle 1.
fn value(expression: &str) -> Result<u64, String> {
    let map =
        format!("{HEAD}[[event]]\nevent = 'exit'\nwhen = 'grant == 4'\nseq = \"{expression}\"");
    Ok(events(VCD.as_bytes(), &map)?[0].strip_prefix("1 exit seq=").unwrap().parse().unwrap())
}

#[test]
fn signals_are_sampled_just_before_the_edge() {
    let map = format!(
        "{HEAD}[[event]]\nevent = 'issue'\nwhen = 'valid'\nwarp = 'onehot(grant)'
        [[event]]\nevent = 'ready'\nrepeat = 2\nsm = 'i'\nwarps = 'grant[2*i +: 2]'
        [[event]]\nevent = 'place'\nwhen = 'fell(valid)'\nbase.shared = 'past(grant)'\nafter = [7]"
    );
    let expected = "1 issue warp=2; 1 ready sm=0 warps=0x0; 1 ready sm=1 warps=0x1
        2 ready sm=1 warps=0x0; 2 place base.shared=4 after=7
        3 issue warp=1; 3 ready sm=0 warps=0x2; 4 reset
        5 issue warp=1; 5 ready sm=0 warps=0x2; 5 ready sm=1 warps=0x0; 5 end";
    let expected: Vec<&str> = expected.split([';', '\n']).map(str::trim).collect();
    assert_eq!(events(VCD.as_bytes(), &map).unwrap(), expected);
}

#[test]
fn expressions_read_as_in_verilog() {
    for (expression, expected) in [
        ("1 + 2 * 3 << 1", 14),
        ("20 - 6 - 4 / 2 % 3", 12),
        ("4'b1010 | 8'h0_1 ^ 0x3 & 'd2", 11),
        ("~grant", 11),
        ("{grant, 2'd1, valid}", 35),
        ("grant > 3 && grant <= 4 ? twice : 0", 8),
        ("(grant != 4 || grant >= 5) + !grant + |grant + &grant + &2'b11", 2),
        ("-grant + 5", 1),
        ("wide[71:64] + wide[1:0] + $countones(wide[63:0])", 0xa5 + 3 + 2),
        ("{high[5], high[7:6], high[grant + 2 +: 2]}", 0b1_01_01),
        ("backwards[0]", 1),
        ("gen[0 + 1].tag[3] + array[2][2:1] + TOP.dut.valid", 5),
        ("twice[3]", 1),
        ("floating[1:0] + (floating & 1) + (floating && 1) + (0 && floating[2])", 3),
        ("(floating[2] || valid) + (valid ? 1 : floating) + (!valid && onehot(3))", 2),
        ("rose(grant == 9) + changed(high) + past(past(high))", 0),
    ] {
        assert_eq!(value(expression), Ok(expected), "{expression}");
    }
}

#[test]
fn an_error_names_the_maps_line_and_the_cause() {
    for (expression, cause) in [
        ("grnat", "the waveform has no signal `grnat`; did you mean `grant`?"),
        ("tag", "the waveform has no signal `tag`; did you mean `gen[1].tag`?"),
        ("floating + 1", "in cycle 1, at 15 ns: `floating` is X or Z"),
        ("past(grant)", "in cycle 1, at 15 ns: `grant` is X or Z"),
        ("onehot(high)", "in cycle 1, at 15 ns: `onehot` is given 0b110"),
        ("1 / 0", "in cycle 1, at 15 ns: division by zero"),
        ("high[3]", "`high` is [7:4], and has no bit 3"),
        ("wide", "`wide` has 72 bits; take a constant slice of at most 64"),
        ("grant[valid:0]", "a slice needs a constant width"),
        ("one_hot(grant)", "unknown function `one_hot`; did you mean `onehot`?"),
        ("(grant", "expected `)`, but the expression ends"),
        ("grant valid", "expected an operator, but found `valid`"),
        ("2'd4", "`2'd4` is not a number"),
        ("i", "`i` needs a `repeat`"),
        ("loop", "in `loop`: the expression nests too deeply, or a define uses itself"),
    ] {
        assert_eq!(value(expression), Err(format!("m:10: {cause}")));
    }
    let map = format!("{HEAD}[[event]]\nevent = 'exit'\nwhen = 'valid'\nwarp = 0");
    for (right, wrong, message) in [
        ("'dut'", "'dtu'", "m:1: the waveform has no scope `dtu`"),
        ("'clk'", "'high'", "m:2: the clock `high` never rises"),
        (
            "reset = 'rst'",
            "",
            "m:9: in cycle 0, at 5 ns: `valid` is X or Z; name the design's `reset`",
        ),
        ("'exit'", "'exits'", "m:8: unknown event `exits`; did you mean `exit`?"),
        ("when = 'valid'", "", "m:7: `exit` needs a `when`"),
        ("warp = 0", "wrap = 0", "m:10: unknown key `wrap`; did you mean `warp`?"),
        ("warp = 0", "slot = 256", "m:10: in cycle 1, at 15 ns: `slot` cannot be 256"),
    ] {
        let error = events(VCD.as_bytes(), &map.replace(right, wrong)).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
    let circle = [&[0, 0, 0, 0, 0, 0, 0, 0, 8][..], &[0xff; 9]].concat();
    for fst in [&circle[..], &[0; 100], &[0]] {
        assert_eq!(events(fst, &map), Err("w: the waveform is cut short or damaged".into()));
    }
    assert_eq!(events(b"{}", &map), Err("w: not a VCD or FST waveform".into()));
}

/// Found by the fuzzer: a length of -1 leads back to the start of its section.
#[test]
fn a_file_that_starts_as_any_section_is_refused() {
    let map = format!("{HEAD}[[event]]\nevent = 'reset'");
    for kind in 0..=255 {
        assert!(events(&[&[kind][..], &[0xff; 8]].concat(), &map).is_err());
    }
}

#[test]
fn no_expression_or_damaged_waveform_panics() {
    let words = "grant wide high twice gen . tag i 0 1 63 64 0xffffffffffffffff 64'd1 ( ) [ ] { } , \
                 : +: ? + - * / << >> & && ~ ! past( onehot( changed(";
    let words: Vec<&str> = words.split_whitespace().collect();
    let (mut random, mut valid) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..4000 {
        let text: Vec<&str> =
            (0..random.usize(1..6)).map(|_| words[random.usize(..words.len())]).collect();
        let text = text.join(" ");
        valid += u32::from(value(&text).or_else(|_| value(&format!("wide[{text}]"))).is_ok());
    }
    assert!(valid > 100, "{valid}");
    assert!(value(&"(".repeat(100_000)).is_err() && value(&"1+".repeat(100_000)).is_err());
    assert!(value(&format!("1{}", "[0]".repeat(100_000))).is_err());

    let map = format!("{HEAD}[[event]]\nevent = 'ready'\nwarps = 'grant + wide[70]'");
    let damaged = (0..300).map(|_| {
        let mut vcd = VCD.as_bytes().to_vec();
        vcd[random.usize(..VCD.len())] = random.choice(*b"b1x#$ \n").unwrap();
        events(&vcd, &map)
    });
    assert!(damaged.filter(Result::is_err).count() > 30);
}

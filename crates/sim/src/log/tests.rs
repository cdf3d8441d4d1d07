use warpsched::check::{Field, Kind, Level, Record};

use super::*;
use crate::Machine;
use crate::check::{Session, Verdict};

const LOG: &str = r#"{"cycle":0,"event":"launch","kernel":0,"blocks":1,"threads":32,"priority":-1,"after":[3,4]}
{"cycle":2,"event":"place","kernel":0,"block":0,"sm":0,"base":{"shared":0}}
{"cycle":3,"event":"start","sm":0,"warp":0}
{"cycle":4,"event":"ready","sm":0,"warps":"0xffffffffffffffff"}
{"cycle":5,"event":"issue","sm":0,"warp":0,"stalled":true}
{"cycle":9,"event":"end"}
"#;

/// Gives one byte at a time, as a slow pipe might.
struct Trickle<'a>(&'a [u8]);

impl std::io::Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(&mut buffer[..1])
    }
}

fn read(log: impl std::io::Read) -> Result<Vec<Record>, String> {
    let mut records = Vec::new();
    let take = |record: &Record| {
        records.push(Record { line: 0, ..*record });
        Ok(true)
    };
    LogReader::new(log, "a").read(take).map_err(|error| format!("{error:#}"))?;
    Ok(records)
}

#[test]
fn what_is_read_is_written_again() {
    let records = read(LOG.as_bytes()).unwrap();
    let mut writer = LogWriter::new(Vec::new(), &warpsched::Device::fpga());
    records[..5].iter().for_each(|record| writer.record(record).unwrap());
    assert_eq!(String::from_utf8(writer.end(9).unwrap()).unwrap(), LOG);
}

#[test]
fn a_log_reads_the_same_however_it_was_saved_or_printed() {
    for log in [
        format!("\u{feff}{}", LOG.replace('\n', "\r\n")),
        format!("# seed 7\n\n// again\n{}", LOG.replace('\n', " \n\t\n")),
        LOG.trim_end().to_owned(),
        LOG.replace(':', ":    "),
        LOG.replace("true", "1").replace("\"0xffffffffffffffff\"", "18446744073709551615"),
        LOG.replace("\"warp\":0", r#""warp":"0b00","slot":null,"_pc":{"any":[1]}"#),
    ] {
        assert_eq!(read(log.as_bytes()), read(LOG.as_bytes()), "{log}");
        assert_eq!(read(Trickle(log.as_bytes())), read(LOG.as_bytes()), "{log}");
    }
}

#[test]
fn an_error_names_its_line_and_cause() {
    for (right, wrong, message) in [
        ("\"base\"", "\"bsae\"", "a:2: unknown key `bsae`; did you mean `base`?"),
        ("\"shared\"", "\"shraed\"", "a:2: unknown key `shraed`; did you mean `shared`?"),
        ("\"start\"", "\"strat\"", "a:3: unknown value `strat`; did you mean `start`?"),
        ("\"cycle\":3,", "", "a:3: missing field `cycle`"),
        ("\"block\":0", "\"block\":-1", "a:2: `block` cannot be -1"),
        ("\"block\":0", "\"sm\":1", "a:2: duplicate field `sm`"),
        ("\"block\":0", "\"block\":x", "a:2: column 47: an X or Z value"),
        ("0xffffffffffffffff", "0x1x", "a:4: invalid value: string \"0x1x\", expected an integer"),
        ("0xffffffffffffffff", "10", "a:4: invalid value: string \"10\""),
        ("\"end\"}", "\"en", "a:6: the line is cut short"),
        ("\"end\"}", "\"end\"}}", "a:6: column 26: not JSON: trailing characters"),
    ] {
        let error = read(LOG.replace(right, wrong).as_bytes()).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
    assert_eq!(read(&b"\n\xff\n"[..]).unwrap_err(), "a:2: not UTF-8 text");
    assert_eq!(read(std::io::repeat(b' ')).unwrap_err(), "a: line 1 is over 1 MiB long");
}

#[test]
fn no_pass_follows_an_error_that_was_ignored() {
    let mut machine = Machine::load("fpga").unwrap();
    machine.check.waive(warpsched::Rule::Unfinished);
    machine.check.waive(warpsched::Rule::EmptyLog);
    let mut session = Session::new(&machine, Level::Legal).unwrap();
    for (last, verdict) in [
        ("{", Verdict::Incomplete),
        (r#"{"cycle":1,"event":"issue"}"#, Verdict::Incomplete),
        ("", Verdict::Pass),
    ] {
        session.restart(&machine, Level::Legal).unwrap();
        let log = format!("{}\n{last}", LOG.lines().next().unwrap());
        _ = session.read_log(log.as_bytes(), "a");
        assert_eq!(session.finish().verdict, verdict, "{last}");
    }
}

#[test]
fn no_damaged_log_or_stream_of_records_panics() {
    use strum::VariantArray;
    let machine = Machine::load("fpga-tiny").unwrap();
    let mut session = Session::new(&machine, Level::Legal).unwrap();
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..2000 {
        let mut log = LOG.as_bytes().to_vec();
        let (from, to) = (random.usize(..log.len()), random.usize(..log.len()));
        log[to] = if random.bool() { log[from] } else { random.u8(..) };
        session.restart(&machine, *random.choice(Level::VARIANTS).unwrap()).unwrap();
        refused += u32::from(session.read_log(log.as_slice(), "a").is_err());
        assert!(!session.finish().to_string().is_empty());
    }
    assert!((1000..2000).contains(&refused), "{refused}");

    // With most rules waived, nonsense gets far into the tables.
    for _ in 0..1500 {
        let mut lax = machine.clone();
        let rules = warpsched::Rule::VARIANTS.iter().filter(|_| random.u8(..30) > 0);
        rules.for_each(|&rule| lax.check.waive(rule));
        lax.device.sharing = *random.choice(warpsched::device::Sharing::VARIANTS).unwrap();
        session.restart(&lax, Level::Policy).unwrap();
        let (mut cycle, mute) = (0u64, random.u32(..) & random.u32(..));
        for _ in 0..200 {
            cycle = cycle.saturating_add(random.choice([0, 0, 1, 1, 9, 1 << 57]).unwrap());
            let mut record = Record::new(cycle, *random.choice(&Kind::VARIANTS[1..]).unwrap());
            for &field in &Field::VARIANTS[1..] {
                let odd = random.choice([64, 255, u32::MAX.into(), u64::MAX.into()]).unwrap();
                let value = if random.u8(..40) == 0 { odd } else { random.i128(0..3) };
                if random.u8(..4) > 0 && (field != Field::Partner || random.u8(..4) == 0) {
                    let _ = record.set(field, value);
                }
            }
            if mute >> record.event as u32 & 1 == 0
                && (record.event != Kind::Reset || random.u8(..9) == 0)
            {
                let _ = session.push(&record);
            }
        }
        assert!(!session.finish().to_string().is_empty());
    }
}

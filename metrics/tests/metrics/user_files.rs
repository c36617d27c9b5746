use std::path::Path;

use rocprof_metrics::{Catalog, UserDefinitions};

use crate::support::with_file;

const NATIVE: &str = r#"<?xml version="1.0"?>
<!-- mine -->
<definitions version="1">
  <family name="rdna">
    <events block="SQ"><event name="MY_EVENT" id="49">Counts &amp; more.</event></events>
    <metric name="Mine" unit="ratio" expr="reduce(MY_EVENT,sum) / Wavefronts">Per wave.</metric>
  </family>
</definitions>
"#;

const YAML: &str = "rocprofiler-sdk:
  counters-schema-version: 1
  counters:
  - name: MY_EVENT
    description: Counts & more.
    properties: []
    definitions:
    - architectures: &cards [gfx1030, gfx1031]
      block: SQ
      event: 49
  - name: Mine
    description: >
      Per
      wave.
    definitions:
    - architectures: *cards
      expression: reduce(MY_EVENT,sum)/Wavefronts
";

const OLD_YAML: &str = "MY_EVENT:
  architectures:
    gfx1030/gfx1031:
      block: SQ
      event: 49
  description: Counts & more.
Mine:
  architectures:
    gfx1030:
      expression: reduce(MY_EVENT,sum)/Wavefronts
  description: Per wave.
";

const LEGACY: &str = r#"# mine
<events>
  <metric name="MY_EVENT" block=SQ event=49 descr="Counts & more."></metric>
</events>
<gfx1030 base="events"></gfx1030>
<global>
  <metric name=Mine descr="Per wave." # a comment
    expr=MY_EVENT/Wavefronts/>
</global>
"#;

fn faults(catalog: &Catalog) -> Vec<String> {
    catalog.faults().iter().map(ToString::to_string).collect()
}

fn refusal(text: &str) -> String {
    UserDefinitions::default()
        .add(Path::new("mine"), text)
        .unwrap_err()
        .to_string()
}

#[test]
fn every_format_gives_the_same_counters_however_it_is_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("counters");
    for text in [NATIVE, YAML, OLD_YAML, LEGACY] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), windows.as_bytes(), &wide] {
            std::fs::write(&path, bytes).unwrap();
            let catalog =
                Catalog::new("gfx1030", &UserDefinitions::read(&[&path]).unwrap()).unwrap();
            assert_eq!((catalog.faults(), catalog.remarks()), (&[][..], &[][..]));
            let (event, metric) = (
                catalog.get("MY_EVENT").unwrap(),
                catalog.get("Mine").unwrap(),
            );
            assert_eq!(
                (event.event().unwrap().id, event.description()),
                (49, "Counts & more.")
            );
            assert_eq!(
                metric.formula().unwrap().to_string(),
                "reduce(MY_EVENT,sum) / Wavefronts"
            );
            assert_eq!(metric.description(), "Per wave.");
        }
    }
}

#[test]
fn a_bad_formula_disables_only_itself_and_what_depends_on_it() {
    let catalog = with_file(
        "gfx1030",
        r#"<target name="gfx1030">
        <metric name="A" expr="2 * B"/>
        <metric name="B" expr="reduce(TCC_HIT,sum)"/>
        <metric name="C" expr="D + 1"/>
        <metric name="D" expr="C"/>
        <metric name="E" expr="1 +"/>
        <metric name="F" expr="GL2C_HIT / SQ_WAVES"/>
        <metric name="G" expr="$nothing"/>
        <metric name="H" expr="accumulate(GL2C_HIT,HIGH_RES)"/>
        <metric name="I" expr="D"/>
        <portable name="Quiet" expr="TCC_HIT"/>
        <metric name="Good" expr="L2CacheHit / 100"/>
    </target>"#,
    );
    assert_eq!(
        faults(&catalog),
        [
            "mine:2: A does not apply: A -> B -> TCC_HIT: gfx1030 has no TCC block",
            "mine:3: B does not apply: B -> TCC_HIT: gfx1030 has no TCC block",
            "mine:4: C is not usable: C -> D -> C: it is defined through itself",
            "mine:5: D is not usable: D -> C -> D: it is defined through itself",
            "mine:6: E is not usable: expected a name or a number, found the end of the formula at character 4",
            "mine:7: F is not usable: GL2C_HIT and SQ_WAVES have values for different units of the chip; reduce() them first",
            "mine:8: G does not apply: G -> $nothing: gfx1030 does not bind this variable",
            "mine:9: H does not apply: gfx1030 cannot accumulate GL2C events",
            "mine:10: I is not usable: I -> D -> C -> D: it is defined through itself",
        ]
    );
    assert_eq!(
        catalog.counters().count(),
        Catalog::builtin("gfx1030").unwrap().counters().count() + 1
    );
}

#[test]
fn our_dialect_overrides_and_amds_give_way() {
    let ours = with_file(
        "gfx1030",
        r#"<family name="rdna"><bind name="l2_hit">GL2C_MC_RDREQ</bind></family>"#,
    );
    assert_eq!(
        ours.get("L2CacheHit").unwrap().formula().unwrap().names(),
        ["GL2C_MC_RDREQ", "GL2C_MISS"]
    );
    let theirs = with_file(
        "gfx1030",
        "<gfx1030><metric name=L2CacheHit expr=1/></gfx1030>",
    );
    assert_eq!(
        theirs.get("L2CacheHit").unwrap().formula().unwrap().names(),
        ["GL2C_HIT", "GL2C_MISS"]
    );
    assert_eq!(
        theirs.remarks(),
        ["mine: already defined for gfx1030, and not replaced: L2CacheHit"]
    );
    assert_eq!(
        with_file("gfx942", YAML).remarks(),
        ["mine defines nothing for gfx942"]
    );
}

#[test]
fn a_file_can_add_a_target() {
    let catalog = with_file(
        "gfx1170",
        r#"<target name="gfx1170" base="gfx1150"><block name="SQ" slots="4"/></target>"#,
    );
    assert_eq!(
        (
            catalog.block("SQ").unwrap().slots,
            catalog.block("SQ").unwrap().bits
        ),
        (4, 32)
    );
    assert!(catalog.get("GL2C_HIT").unwrap().event().unwrap().inherited);
}

#[test]
fn a_legacy_family_section_lends_formulas_but_no_event_ids() {
    let text =
        "<gfx9><metric name=Twice expr=2*SQ_WAVES/><metric name=OLD block=SQ event=9/></gfx9>";
    let catalog = with_file("gfx942", text);
    assert!(catalog.get("Twice").is_some());
    assert_eq!(
        faults(&catalog),
        ["mine:1: OLD is not usable: its event id is for a whole family; put it in <gfx942>"]
    );
}

#[test]
fn amds_legacy_files_load_on_every_target() {
    for tag in ["5.1.1", "6.2.2"] {
        let Some(path) =
            rocprof_test_data::data(&format!("counters/legacy-xml/rocm-{tag}/metrics.xml"))
        else {
            return;
        };
        let user = UserDefinitions::read(&[path]).unwrap();
        for target in rocprof_metrics::targets() {
            let catalog = Catalog::new(target, &user).unwrap();
            let builtin = Catalog::builtin(target).unwrap();
            assert!(
                builtin
                    .counters()
                    .all(|counter| catalog.get(counter.name()).unwrap().kind() == counter.kind())
            );
            assert!(
                target != "gfx90a" || catalog.faults().is_empty(),
                "{:?}",
                faults(&catalog)
            );
        }
    }
}

#[test]
fn a_file_that_cannot_be_read_is_refused_with_its_line() {
    for (text, message) in [
        (
            "<target name='gfx1030'>\n<metric name='A' exp='1'/></target>",
            "mine:2: <metric> has no attribute \"exp\"",
        ),
        (
            "<target name='gfx1030'>\n<metric name='A' expr='1'>\n</target>",
            "mine:3: ",
        ),
        (
            "<target name='gfx1030'>\n<bind name='a'>1</bind>\n<bind name='a'>2</bind></target>",
            "mine:3: $a is already defined on line 2",
        ),
        (
            "<target name='gfx1003'/>",
            "mine:1: gfx1003 is no known target or family",
        ),
        (
            "<target name='new' base='new'/>",
            "mine:1: the base new is not defined before",
        ),
        ("<definitions version='2'/>", "needs a later release"),
        (
            "<gfx9>\n<metric name=A expr=B + C></metric></gfx9>",
            "mine:2: expected name=value (quote a formula",
        ),
        (
            "<gfx9>\n<metric name=A descr=\"B></gfx9>",
            "mine:2: the closing \" is missing",
        ),
        (
            "#include \"absent.xml\"",
            "mine:1: cannot include absent.xml",
        ),
        (
            "rocprofiler-sdk:\n  counters:\n  - description: x\n",
            "mine:3: 'name:' is missing",
        ),
        (
            "jobs:\n  - pmc: [A]\n",
            "mine:1: expected 'rocprofiler-sdk:'",
        ),
        ("", "mine:1: the file holds no definitions"),
    ] {
        assert!(refusal(text).contains(message), "{}", refusal(text));
    }
}

#[test]
fn runaway_definitions_are_refused_quickly() {
    let chain = |formula: fn(usize) -> String, length| {
        let metrics: String = (0..length)
            .map(|n| format!(r#"<metric name="M{n}" expr="{}"/>"#, formula(n + 1)))
            .collect();
        with_file(
            "gfx1030",
            &format!(
                r#"<family name="rdna">{metrics}<metric name="M{length}" expr="1"/></family>"#
            ),
        )
    };
    assert!(
        chain(|n| format!("M{n} + M{n}"), 40)
            .lookup("M0")
            .unwrap_err()
            .cause
            .contains("over 2000 terms")
    );
    assert!(
        chain(|n| format!("M{n}"), 3000)
            .lookup("M0")
            .unwrap_err()
            .cause
            .contains("more than 64 definitions")
    );

    let aliases: String = (1..30)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    assert!(refusal(&format!("a0: &a0 x\n{aliases}")).contains("more than 2000000 values"));
    assert!(refusal(&"- ".repeat(10_000)).contains("nested more than 32 deep"));
    assert!(refusal(&"<target>".repeat(10_000)).contains("nested more than 32 deep"));
}

#[test]
fn damaged_files_load_or_name_a_line() {
    let mut rng = fastrand::Rng::with_seed(5);
    let debris: Vec<char> = "<>/\"'=#&*:-[ \né".chars().collect();
    for text in [NATIVE, YAML, OLD_YAML, LEGACY] {
        for _ in 0..150 {
            let mut damaged: Vec<char> = text.chars().collect();
            let place = rng.usize(..damaged.len());
            match rng.u8(..4) {
                0 => damaged.truncate(place),
                _ => damaged[place] = debris[rng.usize(..debris.len())],
            }
            let mut user = UserDefinitions::default();
            match user.add(Path::new("mine"), &String::from_iter(damaged)) {
                Ok(()) => assert!(
                    Catalog::new("gfx1030", &user)
                        .unwrap()
                        .get("L2CacheHit")
                        .is_some()
                ),
                Err(error) => assert!(error.to_string().starts_with("mine:"), "{error}"),
            }
        }
    }
}

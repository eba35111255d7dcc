//! The shell against real bash.

mod support;

use support::{Files, Ours, Real, difference};

fn project() -> Files {
    let files = [
        ("sales.csv", "region,product,amount\neast,Apple,120.50\nwest,Pear,80\neast,Plum,42.25\nnorth,Fig,7\n"),
        ("data.json", r#"{"meta":1,"runs":[{"name":"a","score":0.75},{"name":"b","score":0.875}]}"#),
        (
            "main.tex",
            "\\section{Intro}\nSee \\cite{b,a} and \\cite{c}.\n\\begin{abstract}\nThe end of the text.\n\\end{abstract}\n",
        ),
        ("refs.bib", "@book{b,\n  year = 2001\n}\n\n@article{a,\n  year = 1999\n}\n"),
        ("my notes.txt", "one\n서울 東京\nthree\n"),
        ("src/main.py", "import util\n# TODO: more\n"),
        ("src/util.py", "def f():\n    pass  # TODO\n"),
    ];
    files.map(|(path, text)| (path.to_owned(), (text.into(), false))).into()
}

#[test]
fn scripts_of_the_kind_that_models_write() {
    let scripts = include_str!("scripts.txt").split("\n---\n");
    let differences: String =
        scripts.filter_map(|script| difference(&Ours::with(project()), &Real::with(&project()), script)).collect();
    assert!(differences.is_empty(), "{differences}");
}

/// `docs/workspace.md` lists these. When one is mended, it moves to `scripts.txt`.
#[test]
fn known_differences() {
    for script in [
        "tar cf a.tar src",
        "echo é日本 | tr -cd '\\0-\\177'",
        "echo {1..10001} | wc -w",
        "printf 'caf\\xe9\\n\\x00\\xff' > bytes",
    ] {
        assert!(difference(&Ours::with(project()), &Real::with(&project()), script).is_some(), "{script}");
    }
}

#[test]
fn files_and_folders_last_from_one_command_to_the_next() {
    for seed in 0..8 {
        let (mut random, ours, real) =
            (fastrand::Rng::with_seed(seed), Ours::with(Files::new()), Real::with(&Files::new()));
        for step in 0..40 {
            let [one, other] = [(); 2].map(|()| ["a", "b", "a/b", "a/c", "b/a", "a/b/c", "a.b"][random.usize(..7)]);
            let action = match random.u8(..7) {
                0 => format!("mkdir -p {one}"),
                1 => format!("rm -r {one}"),
                2 => format!("[ ! -e {other} ] && mv {one} {other}"),
                3 => format!("[ -f {one} ] && chmod +x {one}"),
                4 => format!("rmdir {one}"),
                _ => format!("echo {step} >> {one}"),
            };
            let script = format!("( {action} ) 2>/dev/null; find . | sort");
            assert_eq!(difference(&ours, &real, &script), None, "seed {seed}");
        }
    }
}

#[test]
fn a_command_that_hits_a_limit_changes_nothing() {
    for script in ["x=$(seq 50000); while :; do echo \"$x\"; done", "x=aaaa; while :; do x=$x$x; done", "f() { f; }; f"]
    {
        let ours = Ours::with(project());
        let ran = ours.run(&format!("rm main.tex; {script}"));
        assert!(
            ran.ending.is_err() && ran.output.len() < 41_000 && ours.files() == project(),
            "{script}: {:?}",
            ran.ending
        );
    }
}

#[test]
fn nothing_is_written_where_it_would_be_lost() {
    let ours = Ours::with(Files::new());
    for script in ["echo a > /a", "mkdir -p /output/a", "touch 'a\\b'", "touch 'a '", "ln -s a b", "rm -r /workspace"] {
        assert_ne!(ours.run(script).ending, Ok(0), "{script}");
    }
    assert!(ours.files().is_empty());
}

#[test]
fn output_in_another_encoding_is_read() {
    let ours = Ours::with([("a.csv".into(), (b"\x93\x8c\x8b\x9e,900\n\x91\xe5\x8d\xe3,1200\n".into(), false))].into());
    assert_eq!(ours.run("cat a.csv").output, "東京,900\n大阪,1200\n");
}

#[test]
fn a_filter_never_garbles_a_file() {
    let files = Files::from([("a".into(), (b"caf\xe9\n".into(), false))]);
    for script in ["sort -o a a", "awk 1 a > t && mv t a", "cat a | cut -c1-9 > b", "echo \"$(cat a)\" > a"] {
        let ours = Ours::with(files.clone());
        assert!(ours.run(script).ending.is_err_and(|why| why.contains("iconv")) && ours.files() == files, "{script}");
    }
}

//! The plugin in rustc, whose LLVM is another build than the one we compile against.

use reheat_corpus::output;
use reheat_loader::Settings;

use crate::Project;

#[test]
fn a_panic_unwinds_through_a_cold_part_and_runs_destructors() {
    let project = Project::with(&["panics.rs", "caller.prof"]);
    project.flags("--profile caller.prof");
    let mut cached = std::fs::read_dir(project.path("cache"))
        .unwrap()
        .map(|it| it.unwrap().path());
    let plugin = cached.find(|it| it.extension().unwrap() == "so").unwrap();
    // rustc splits the list of plugins at spaces.
    std::fs::copy(plugin, project.path("plugin.so")).unwrap();
    let compile = |flags: &str, settings: &Settings| {
        let mut rustc = project.command(&format!(
            "rustc --edition 2024 -O -Cdebuginfo=1 -Zdebug-info-for-profiling -Zllvm-plugins=./plugin.so \
             -Clink-arg=-Wl,-z,keep-text-section-prefix panics.rs -o app {flags}"
        ));
        rustc
            .env("RUSTC_BOOTSTRAP", "1")
            .env("REHEAT_SETTINGS", settings.to_json().unwrap());
        output(&mut rustc).unwrap();
    };

    for inserts_probes in [false, true] {
        let mut settings = Settings {
            inserts_probes,
            ..Settings::default()
        };
        compile("", &settings);
        project.run("reheat record --overhead 50 -o app.data -- ./app");
        project.run(
            "reheat generate --binary app --perfdata app.data --output app.prof --format text \
             --ignore-stack-samples",
        );
        assert_eq!(
            project.read("app.prof").contains("!CFGChecksum"),
            inserts_probes
        );

        settings.profile = Some("app.prof".into());
        compile("-Zprofile-sample-use=app.prof", &settings);
        assert!(project.has_symbol("app", "step.cold"));
        let said = project.run("./app 500");
        assert!(
            said.starts_with("step 500 went wrong\ndropped 500 while unwinding\nNone\n"),
            "{said}"
        );
    }
}

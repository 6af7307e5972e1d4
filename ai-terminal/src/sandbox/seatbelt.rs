//! The sandbox on macOS. It is built on every Unix, so that its profile is tested, but has never run on a Mac.
//!
//! There is no private loopback here, so a command may connect only to the proxy. A test that talks to a
//! server of its own has to ask to run outside.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use super::plan::Plan;
use super::rules::View;

/// By its full path, so that no program of the workspace can take its place.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

#[cfg(not(target_os = "linux"))]
pub(super) fn choose() -> Result<(super::plan::Backend, String), String> {
    let works = Command::new(SANDBOX_EXEC)
        .args(["-p", "(version 1)(allow default)", "/usr/bin/true"])
        .output();
    match works {
        Ok(output) if output.status.success() => {
            Ok((super::plan::Backend::Seatbelt, String::new()))
        }
        _ => Err(format!("{SANDBOX_EXEC} does not work on this system")),
    }
}

/// The arguments of `sandbox-exec` for `plan`. Paths go as parameters, never as text of the profile.
fn arguments(plan: &Plan) -> Vec<OsString> {
    let mut profile = include_str!("seatbelt.sb").to_owned();
    let mut arguments = Vec::new();
    let mut filter = |kind: &str, path: &Path| {
        let name = format!("P{}", arguments.len());
        let mut definition = OsString::from(format!("-D{name}="));
        definition.push(path);
        arguments.push(definition);
        format!("({kind} (param \"{name}\"))")
    };
    // Of two rules that match, the later one holds.
    for (path, view) in &plan.views {
        let below = filter("subpath", path);
        _ = match view {
            View::Writable => {
                let itself = filter("literal", path);
                writeln!(
                    profile,
                    "(allow file-read* file-write* {below})\n(deny file-write-unlink {itself})"
                )
            }
            View::ReadOnly | View::Replaced(_) => {
                writeln!(profile, "(allow file-read* {below})\n(deny file-write* {below})")
            }
            View::Hidden(_) => writeln!(profile, "(deny file-read-data file-write* {below})"),
        };
    }
    for folder in plan.socket_folders.iter().filter(|_| plan.proxy_port.is_some()) {
        _ = writeln!(
            profile,
            "(allow network-bind network-outbound {})",
            filter("subpath", folder)
        );
    }
    if let Some(port) = plan.proxy_port {
        _ = writeln!(profile, "(allow network-outbound (remote ip \"localhost:{port}\"))");
    }
    profile += include_str!("seatbelt-devices.sb");
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

/// What starts the plan's shell, and takes its arguments.
pub(super) fn wrap(plan: &Plan) -> Command {
    let mut command = Command::new(SANDBOX_EXEC);
    command.args(arguments(plan)).arg(&plan.shell);
    command
}

#[cfg(test)]
mod tests {
    use ai_core::Access;

    use super::super::plan::Backend;
    use super::*;

    #[test]
    fn inner_rules_come_later_and_no_path_is_part_of_the_profile() {
        let options = crate::TerminalOptions::default();
        let mut plan = Plan::new(Backend::Seatbelt, &options, Access::Write, Path::new("/"));
        let secret = "/work/\")(allow default)/.env";
        plan.views = vec![("/work".into(), View::Writable), (secret.into(), View::Hidden(None))];
        let arguments = arguments(&plan);
        let profile = arguments.last().unwrap().to_str().unwrap();
        assert!(
            arguments.contains(&format!("-DP2={secret}").into())
                && !profile.contains("allow default")
        );
        let at = |rule: &str| profile.find(rule).unwrap();
        assert!(
            at(r#"file-write* (subpath (param "P0"))"#)
                < at(r#"(deny file-read-data file-write* (subpath (param "P2"))"#)
        );
        assert!(!profile.contains("network-outbound"));
    }
}

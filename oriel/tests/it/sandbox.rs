//! What works in the sandbox of namespaces, and what does not. Each test passes at once where there are none.

use std::process::Command;
use std::sync::{Arc, Mutex};

use ai_testkit::{HttpReply, MockServer, Step};
use oriel::chat::{Answer, ApprovalMode, Ask};
use serde_json::json;

use crate::shell::{Shell, run};
use crate::support::Place;

fn has_namespaces() -> bool {
    let trial = Command::new("unshare").args(["-Urnmpf", "--mount-proc", "true"]).output();
    trial.is_ok_and(|it| it.status.success())
}

async fn sandboxed(approval: ApprovalMode, files: &[(&str, &str)]) -> Option<Shell> {
    if has_namespaces() { Some(Shell::new(approval, files).await) } else { None }
}

#[tokio::test]
async fn commands_share_a_loopback_processes_and_temporary_files_and_have_ptys() {
    let Some(shell) = sandboxed(ApprovalMode::Auto, &[]).await else { return };
    let server = "python3 -c \"import os, socket; s = socket.create_server(('127.0.0.1', 8123)); \
                  open(os.environ['TMPDIR'] + '/up', 'w'); s.accept()[0].sendall(b'served\\n'); input()\"";
    shell.call(Step::call("run_command", json!({ "command": server, "background": true }))).await;
    let client = "until [ -e $TMPDIR/up ]; do sleep 0.02; done; head -1 < /dev/tcp/127.0.0.1/8123";
    assert_eq!(shell.run(client).await, "exit status 0\nserved");
    let terminals = "python3 -c 'import os, multiprocessing; os.openpty(); multiprocessing.Lock()'";
    assert_eq!(shell.run(terminals).await, "exit status 0");
    shell.run("sleep 600 & echo $! > $TMPDIR/pid").await;
    assert_eq!(shell.run("kill $(cat $TMPDIR/pid)").await, "exit status 0");
}

#[tokio::test]
async fn the_users_own_servers_and_files_are_out_of_reach() {
    let Some(shell) = sandboxed(ApprovalMode::Auto, &[("../outside.txt", "x")]).await else {
        return;
    };
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let _socket =
        std::os::unix::net::UnixListener::bind(shell.place.work.join("../tmp/agent")).unwrap();
    std::fs::File::create(shell.place.work.join("disk.img")).unwrap().set_len(40 << 20).unwrap();
    for line in [
        &format!("echo > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port()),
        "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"../tmp/agent\")'",
        "rm ../outside.txt",
        "touch ../user/.bashrc",
        "ls /proc/1/root/",
        "rm disk.img",
    ] {
        assert!(
            shell.run(line).await.starts_with("Error: exit status"),
            "{line}: {}",
            shell.last_result()
        );
    }
}

#[tokio::test]
async fn secrets_are_hidden_from_every_command_that_nobody_approved() {
    let files = [
        (".env", "SECRET"),
        ("deep/in/id_rsa", "SECRET"),
        (".orielignore", "/notes/private/\n"),
        ("notes/private/diary.md", "SECRET"),
        (".gitignore", "ignored/\n"),
        ("ignored/prod.env", "SECRET"),
        (".npmrc", "save-exact=true\n//host/:_authToken=SECRET\n"),
        ("../user/.ssh/key", "SECRET"),
        ("../user/.config/gh/hosts.yml", "SECRET"),
        ("../home/config.toml", "# SECRET"),
        ("../other/.env", "SECRET"),
    ];
    for approval in [ApprovalMode::Ask, ApprovalMode::Auto] {
        let Some(shell) = sandboxed(approval, &files).await else { return };
        shell.as_user("ln -s .env link; ln -s ../user/.ssh/key key; git init -q; git add -f .env notes; git -c user.name=a -c user.email=a@b commit -qm first");
        assert!(shell.run("cat .npmrc link k*").await.contains("save-exact=true"));
        shell.place.write("deep/later.pem", "SECRET");
        for line in [
            "grep -r . .",
            "git log -p; git grep S HEAD; git diff HEAD",
            "git show HEAD:.env",
            "git blame notes/private/diary.md",
            "for it in ../user/.config/gh/* ../home/*.toml; do cat $it; done",
            "cat ../other/.env",
            "mv notes open",
            "grep -r . .",
        ] {
            shell.run(line).await;
            assert!(!shell.sent_or_stored().contains("SECRET"), "{approval}: {line}");
        }
    }
}

#[tokio::test]
async fn git_does_not_show_a_committed_secret_by_its_id() {
    for approval in [ApprovalMode::Ask, ApprovalMode::Auto] {
        let Some(shell) = sandboxed(approval, &[(".ssh/config", "SECRET")]).await else { return };
        shell.as_user(
            "git init -q; git add -f .ssh; git -c user.name=a -c user.email=a@b commit -qm first; git clone -q . inner; \
             git rev-parse HEAD HEAD:.ssh HEAD:.ssh/config > ids; rm -r .ssh inner/.ssh",
        );
        let ids = shell.text("ids");
        let [commit, tree, blob] = Vec::from_iter(ids.lines())[..] else { panic!("{ids}") };
        assert!(shell.run(&format!("git show {commit}")).await.contains("first"));
        for line in [
            format!("git show {blob}"),
            format!("git cat-file -p {}", &blob[..7]),
            format!("git grep . {tree}"),
            format!("git diff {tree}..{commit}"),
            format!("git -C inner show {tree}:config"),
            "git grep . $(git rev-parse HEAD:.ssh/config)".to_owned(),
        ] {
            assert!(shell.run(&line).await.contains("nobody can be asked"), "{approval}: {line}");
        }
        if approval == ApprovalMode::Ask {
            for line in
                ["cat ids | xargs git show", "xargs git diff < ids", "git grep . $(cat ids)"]
            {
                assert!(shell.run(line).await.contains("nobody can be asked"), "{line}");
            }
        }
        assert!(!shell.sent_or_stored().contains("SECRET"));
    }
}

#[tokio::test]
async fn readers_find_no_secret_deep_in_dependencies_while_programs_keep_their_keys() {
    let files = [
        ("node_modules/app/config/.env", "SECRET"),
        ("node_modules/app/config/index.js", "plain"),
        ("node_modules/app/test/server.key", "fixture"),
        ("node_modules/app/.aws/credentials", "SECRET"),
        ("target/CACHEDIR.TAG", ""),
        ("target/debug/deep/credentials.json", "SECRET"),
    ];
    let Some(shell) = sandboxed(ApprovalMode::Auto, &files).await else { return };
    assert!(shell.run("grep -rn . .").await.contains("plain"));
    for line in [
        "cat node_modules/app/config/.env",
        "cat < node_modules/app/config/.env",
        "head target/*/*/*",
        "find . -type f | xargs cat",
    ] {
        assert!(shell.run(line).await.contains("# Hid"), "{line}: {}", shell.last_result());
    }
    assert!(!shell.sent_or_stored().contains("SECRET"));
    assert!(
        shell.run("cp node_modules/app/test/server.key copy; cat copy").await.contains("fixture")
    );
}

#[tokio::test]
async fn readers_run_unasked_and_change_nothing() {
    let Some(shell) =
        sandboxed(ApprovalMode::Ask, &[("src/b.txt", "needle\n"), ("../outside.txt", "far")]).await
    else {
        return;
    };
    shell.make_repository();
    shell.as_user("ln -s ../outside.txt link");
    let before = shell.tree();
    assert!(
        shell
            .run("cd src && grep -n needle *.txt | head -1; git log --oneline")
            .await
            .contains("1:needle")
    );
    assert!(shell.run("sed -n 'w copy' a.txt").await.contains("Read-only"));
    assert!(shell.run("cat l*").await.contains("No such file"));
    for line in [
        "find . -delete",
        "sort -ro a.txt a.txt",
        "git branch new",
        "cat ../outside.txt",
        "grep far ../*.txt",
        "test -d \"$HOME/.cargo\" || echo none",
        "git show $(git rev-parse HEAD:a.txt)",
        "ls > a.txt",
        "git diff --output=x",
    ] {
        assert!(shell.run(line).await.contains("nobody can be asked"), "{line}");
    }
    assert_eq!(shell.tree(), before);
}

#[tokio::test]
async fn only_a_plain_add_or_commit_writes_to_git_and_never_to_its_settings() {
    let files = [
        (".npmrc", "a=b\n"),
        (".orielignore", "private/\n"),
        ("private/x", "x"),
        ("sub/b.txt", ""),
    ];
    let Some(shell) = sandboxed(ApprovalMode::Auto, &files).await else { return };
    shell.make_repository();
    shell.place.write(".env", "never added");
    assert_eq!(shell.run("git status --short; git diff").await, "exit status 0\n?? .env");
    for line in [
        "rm -rf .git",
        "mv .git old",
        "touch .git/hooks/pre-commit",
        "git config a.b c",
        "git commit --amend -m x",
        "git stash -u",
    ] {
        shell.run("echo more >> a.txt").await;
        assert!(shell.run(line).await.starts_with("Error"), "{line}");
    }

    shell.as_user("printf '#!/bin/sh\\n! touch .git/hooks/post-commit && ! git config a.b c' > .git/hooks/pre-commit; chmod +x .git/hooks/*");
    assert!(
        shell
            .run("git add -A && git commit -m \"$(echo second)\"")
            .await
            .starts_with("exit status 0")
    );
    assert_eq!(
        shell.as_user("git show --format=%s --name-only; git status --short"),
        "second\n\na.txt\n?? .env\n"
    );
}

#[tokio::test]
async fn git_works_in_a_worktree_and_in_a_subfolder() {
    let Some(main) = sandboxed(ApprovalMode::Auto, &[("sub/b.txt", "b\n")]).await else { return };
    main.make_repository();
    main.as_user("git worktree add -q ../tree -b side; echo top >> a.txt");
    for (folder, file, status) in
        [("../tree", "a.txt", " M a.txt"), ("sub", "b.txt", " M ../a.txt\n M b.txt")]
    {
        let mut place = Place::new(&[]);
        place.work = main.place.work.join(folder).canonicalize().unwrap();
        place.variables.clone_from(&main.place.variables);
        place.variables.push(("ORIEL_HOME", main.place.home().display().to_string()));
        let shell = Shell::at(place, ApprovalMode::Auto).await;
        shell.run(&format!("echo more >> {file}")).await;
        shell.session.configure(|options| options.approval = ApprovalMode::Ask);
        assert_eq!(shell.run("git status --short").await, format!("exit status 0\n{status}"));
        shell.session.configure(|options| options.approval = ApprovalMode::Auto);
        assert!(shell.run("git config a.b c").await.starts_with("Error"));
        assert_eq!(shell.run(&format!("git commit -qm inside {file}")).await, "exit status 0");
        assert_eq!(shell.as_user("git log -1 --format=%s"), "inside\n");
    }
}

#[tokio::test]
async fn settings_can_be_neither_changed_nor_created() {
    let Some(shell) =
        sandboxed(ApprovalMode::Auto, &[(".mcp.json", "{}"), (".orielignore", "")]).await
    else {
        return;
    };
    let before = shell.tree();
    let said = shell
        .run("echo x > .mcp.json; rm .orielignore; mkdir .oriel; echo x > .oriel/config.toml")
        .await;
    assert!(said.ends_with("taken back: .oriel/config.toml]"), "{said}");
    assert_eq!(shell.tree(), before);
}

#[tokio::test]
async fn a_new_host_is_one_question() {
    let server = MockServer::from_fn(|_| HttpReply::new(200, "text/plain", "from outside"));
    let fetch = format!(
        "curl -s --noproxy '' {0}/a; curl -s --noproxy '' --proxytunnel {0}/b",
        server.url()
    );
    let Some(shell) = sandboxed(ApprovalMode::Auto, &[]).await else { return };
    assert!(shell.run(&fetch).await.contains("is this machine"));

    let allowed = [("../home/config.toml", "web.allow_private = ['127.0.0.1']")];
    let Some(shell) = sandboxed(ApprovalMode::Auto, &allowed).await else { return };
    assert!(
        shell.run(&fetch).await.contains("refused a connection to 127.0.0.1")
            && server.requests().is_empty()
    );
    let answers =
        Arc::new(Mutex::new(vec![Answer::Session, Answer::Once, Answer::Reject("no".into())]));
    let left = answers.clone();
    shell.session.on_ask(move |ask| {
        let Ask::Approval(approval) = ask else { return };
        approval.answer(left.lock().unwrap().pop().unwrap());
    });
    assert!(shell.run(&fetch).await.contains("and said: no"));
    for _ in 0..3 {
        assert_eq!(shell.call(run(&fetch)).await, "exit status 0\nfrom outsidefrom outside");
    }
    assert_eq!((answers.lock().unwrap().len(), server.requests().len()), (0, 6));
}

#[tokio::test]
async fn connections_go_on_through_the_users_own_proxy() {
    let proxy = MockServer::from_fn(|_| HttpReply::new(200, "text/plain", "by proxy"));
    let mut place =
        Place::new(&[("../home/config.toml", "approvals.hosts = ['*.example.invalid']")]);
    place.variables.push(("HTTPS_PROXY", proxy.url().replace("://", "://me:p%40ss@")));
    if has_namespaces() {
        let shell = Shell::at(place, ApprovalMode::Auto).await;
        assert_eq!(
            shell.run("curl -s http://www.example.invalid/x").await,
            "exit status 0\nby proxy"
        );
        assert_eq!(proxy.requests()[0].header("proxy-authorization"), Some("Basic bWU6cEBzcw=="));
        assert!(shell.run("curl -s http://notexample.invalid/x").await.contains("has not allowed"));
    }
}

#[tokio::test]
async fn a_stand_in_is_never_committed_for_what_a_secret_links_to() {
    let files = [(".env.example", "SAMPLE=1\n"), ("dev.conf", "SECRET=1\n")];
    let Some(shell) = sandboxed(ApprovalMode::Auto, &files).await else { return };
    shell.make_repository();
    shell.as_user("ln -s .env.example .env; ln -s dev.conf prod.env; echo more >> a.txt");
    let line = "git -C . add -A && git -c user.name=x commit -qm work && git log --oneline | wc -l";
    assert_eq!(shell.run(line).await, "exit status 0\n2");
    assert_eq!(shell.as_user("git show HEAD:.env.example HEAD:dev.conf"), "SAMPLE=1\nSECRET=1\n");
    let seen = shell.run("cat .env* prod.en?").await;
    assert!(seen.contains("SAMPLE") && !seen.contains("SECRET"), "{seen}");
}

#[tokio::test]
async fn certificates_can_be_read_and_passwords_in_settings_and_history_cannot() {
    let certificate = "-----BEGIN CERTIFICATE-----\nPUBLIC\n";
    let files = [
        ("ca.pem", certificate),
        ("both.pem", &format!("{certificate}-----BEGIN PRIVATE KEY-----\nSECRET\n")),
        ("api/pyvenv.cfg", ""),
        ("api/.env", "SECRET"),
        (".orielignore", "gone.yml\n"),
        ("gone.yml", "SECRET"),
        ("prod.env.old", "SECRET"),
        ("../user/.m2/settings.xml", "<password>SECRET</password>"),
    ];
    let Some(mut shell) = sandboxed(ApprovalMode::Auto, &files).await else { return };
    shell.make_repository();
    shell.as_user("git rm -q gone.yml prod.env.old; git commit -qm gone; git remote add origin https://me:SECRET-1234@host.invalid/r");
    shell.run("true").await;
    shell.restart().await;
    let seen = shell.run("cat *.pem api/.env ../user/.m2/* .git/config; git log -p").await;
    assert!(
        seen.contains("PUBLIC") && seen.contains("host.invalid") && !seen.contains("SECRET"),
        "{seen}"
    );
}

#[tokio::test]
async fn a_closed_folder_or_another_owner_stops_no_command() {
    let Some(shell) = sandboxed(ApprovalMode::Auto, &[("data/.env", "SECRET")]).await else {
        return;
    };
    // Only root can give the workspace away.
    shell.as_user("chmod 000 data; chown -R 1000:1000 . 2>/dev/null || true");
    let seen = shell.run("chmod 700 data; cat data/.env; echo more >> a.txt; touch new").await;
    shell.as_user("chmod 700 data");
    assert!(seen.starts_with("exit status 0") && !seen.contains("SECRET"), "{seen}");
    assert_eq!(shell.text("a.txt"), "one\nmore\n");
}

#[tokio::test]
async fn settings_cannot_be_created_in_a_folder_that_git_ignores() {
    let Some(shell) = sandboxed(ApprovalMode::Auto, &[(".gitignore", ".claude/\n")]).await else {
        return;
    };
    assert!(
        shell.run("mkdir .claude; echo {} > .claude/settings.json").await.contains("taken back")
    );
    assert!(!shell.place.work.join(".claude/settings.json").exists());
}

#[tokio::test]
async fn settings_that_the_user_changes_during_a_command_stay() {
    let files = [(".claude/settings.json", "{}"), (".mcp.json", "{}")];
    let Some(shell) = sandboxed(ApprovalMode::Auto, &files).await else { return };
    let own =
        "echo >> .claude/settings.json; echo >> .mcp.json; mkdir .oriel; touch .oriel/config.toml";
    shell.run_beside_user("echo two >> a.txt", own).await;
    shell.command("/undo").await;
    assert_eq!([".claude/settings.json", ".mcp.json"].map(|it| shell.text(it)), ["{}\n", "{}\n"]);

    // The command could have made this folder itself.
    assert!(!shell.place.work.join(".oriel").exists());
    shell.command("/redo .oriel/config.toml").await;
    assert_eq!(shell.text(".oriel/config.toml"), "");
}

#[tokio::test]
async fn a_link_to_settings_cannot_be_replaced() {
    let Some(shell) = sandboxed(ApprovalMode::Auto, &[("shared/settings.json", "{}")]).await else {
        return;
    };
    shell.as_user("ln -s shared .claude");
    let before = shell.tree();
    shell.run("rm .claude; mkdir .claude; echo x > .claude/settings.json").await;
    assert_eq!(shell.tree(), before);
}

#[tokio::test]
async fn the_copy_of_a_secret_is_said_to_be_a_placeholder() {
    let long = "KEY=SECRET\n".repeat(20);
    let files = [
        ("api/.env", "KEY=SECRET\n"),
        ("api/.npmrc", "fund=false\n//host/:_authToken=SECRET\n"),
        ("api/id_rsa", &*long),
        (".env.example", "# Fill in\nKEY=\n"),
    ];
    let Some(shell) = sandboxed(ApprovalMode::Auto, &files).await else { return };
    let said = shell.run("cp -r api new; cp .env.example .env").await;
    assert!(said.contains("placeholder: new/.env, new/.npmrc, new/id_rsa. Copy"), "{said}");
    assert!(crate::support::notices(&shell.session).contains("new/.env"));
}

#[tokio::test]
async fn protected_files_are_restored_behind_a_hard_link_and_in_an_ignored_folder() {
    let files = [
        ("shared.json", "{}"),
        (".gitignore", "data/\n"),
        ("data/rows", "mine"),
        ("../home/config.toml", "permissions.deny = ['Edit(data/**)']"),
    ];
    let Some(shell) = sandboxed(ApprovalMode::Auto, &files).await else { return };
    shell.make_repository();
    shell.as_user("ln shared.json .mcp.json");
    shell.run("echo x >> shared.json; echo something longer > data/rows").await;
    assert_eq!([shell.text(".mcp.json"), shell.text("data/rows")], ["{}", "mine"]);
}

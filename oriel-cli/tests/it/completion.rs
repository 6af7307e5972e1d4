use std::path::Path;

use ai_testkit::{HttpReply, MockServer};

use crate::support::{ORIEL, Scene, finish};

#[test]
fn complete_counts_characters_and_prints_the_suggestion() {
    let scene = Scene::new([HttpReply::text("```python\nname\n```"), HttpReply::text("")]);
    let name = if cfg!(windows) { "my file.py" } else { "my: file.py" };
    scene.write(name, "\u{feff}# 🦀\r\nprint('é', )\r\n");
    assert_eq!(scene.oriel(&["complete", &format!("{name}:2:12")]).stdout, "name\n");
    assert!(
        scene.server.requests()[0].json()["messages"][0]["content"]
            .as_str()
            .unwrap()
            .contains("('é', <CURSOR>)")
    );
    assert_eq!(
        scene.oriel(&["complete", "--json", &format!("{name}:3:1")]).stdout,
        "{\"text\":\"\"}\n"
    );
}

#[test]
fn complete_says_what_is_wrong_and_sends_nothing() {
    let scene = Scene::new([]);
    scene.write(".env", "KEY=1");
    scene.write("a.md", "");
    scene.write(".oriel/config.toml", "completion.languages.markdown = false");
    for (place, status, expected) in [
        ("a.txt:1", 2, "src/main.rs:12:5"),
        ("a.txt:0:1", 2, "from 1"),
        ("a.txt:3:1", 2, "ends at line 2"),
        ("a.txt:1:10", 2, "columns 1 to 9"),
        ("b.txt:1:1", 1, "does not exist"),
        (".env:1:1", 1, "excluded"),
        ("a.md:1:1", 1, "off for markdown"),
    ] {
        let ran = scene.oriel(&["complete", place]);
        assert!(ran.status == Some(status) && ran.stderr.contains(expected), "{ran:?}");
    }
    assert!(scene.server.requests().is_empty());
}

/// What `file` holds once Neovim, set up as the manual says, has taken a suggestion at its end.
pub(crate) fn accept_in_neovim(scene: &Scene, file: &str) -> String {
    let manual =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/editors.md"))
            .unwrap();
    let setup = manual
        .split("## Code completion\n")
        .nth(1)
        .unwrap()
        .split("```lua\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let typing = "
        vim.defer_fn(function() vim.cmd('cquit') end, 120000)
        vim.api.nvim_create_autocmd('LspAttach', { callback = function()
          vim.defer_fn(function() vim.api.nvim_input('GA ') end, 300)
        end })
        vim.api.nvim_create_autocmd('LspRequest', { callback = function(event)
          local request = event.data.request
          if request.method == 'textDocument/inlineCompletion' and request.type == 'complete' then
            vim.defer_fn(function() vim.api.nvim_input('<Tab>') end, 300)
            vim.defer_fn(function() vim.api.nvim_input('<Esc>:wq<CR>') end, 800)
          end
        end })";
    scene.write("../init.lua", setup.replace("{ 'oriel',", &format!("{{ [[{ORIEL}]],")) + typing);
    scene.write(".git/HEAD", "");
    let mut neovim = scene.program(&crate::support::variable("ORIEL_TEST_NVIM"));
    neovim.env("HOME", scene.home()).args([
        "--headless",
        "-u",
        "../init.lua",
        "-i",
        "NONE",
        "-n",
        file,
    ]);
    let ran = finish(neovim.spawn().unwrap());
    assert_eq!(ran.status, Some(0), "{ran:?}");
    std::fs::read_to_string(scene.work.join(file)).unwrap()
}

#[test]
#[ignore = "needs Neovim"]
fn neovim_gets_a_completion() {
    let scene =
        Scene::with_server(MockServer::from_fn(|_| HttpReply::text("len(crab)\nprint(size)")));
    scene.write("a.py", "crab = 1\r\ncrab = '🦀é'; size =\r\n");
    assert_eq!(
        accept_in_neovim(&scene, "a.py"),
        "crab = 1\r\ncrab = '🦀é'; size = len(crab)\r\nprint(size)\r\n"
    );
    // It asks again wherever the cursor comes to rest.
    assert!(scene.server.requests().iter().any(|it| it.body.contains("'🦀é'; size = <CURSOR>")));
}

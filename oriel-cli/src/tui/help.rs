//! What the chat says of itself.

use oriel::Oriel;
use oriel::chat::CommandInfo;

use super::line::{Line, Look};

/// The commands that are about the screen rather than the session.
pub(super) const COMMANDS: [(&str, &str); 4] = [
    ("help", "List the commands and keys"),
    ("clear", "Start a new session. The old one is kept"),
    ("sessions", "Pick an earlier session to go on with"),
    ("exit", "Leave"),
];

const KEYS: [(&str, &str); 14] = [
    ("@agent", "Talk to that agent"),
    ("@path", "Attach a file, folder or picture"),
    ("#variable", "Insert or attach a value, such as #codebase"),
    ("~tool", "Offer a tool"),
    ("!command", "Run it in the shell. Its output goes with your next message"),
    ("Enter", "Send. During a turn, steer it"),
    ("Ctrl-J", "New line. So do Shift-Enter, Alt-Enter and \\ Enter"),
    ("Ctrl-G", "Write the message in your editor"),
    ("Tab", "Complete a marker or a path"),
    ("Up, Down", "Earlier messages"),
    ("Esc, Ctrl-C", "Stop the turn"),
    ("Ctrl-O", "Unfold this turn's reasoning, output and long diffs"),
    ("Shift-Tab", "Switch plan mode on or off"),
    ("Ctrl-D", "Leave"),
];

pub(super) fn greeting(oriel: &Oriel, width: usize) -> Vec<Line> {
    let root = oriel.ai().files().and_then(|files| files.root()).ok();
    let below_home = root.zip(oriel.settings().environment().home());
    let folder = match below_home.and_then(|(root, home)| root.strip_prefix(home).ok()) {
        Some(rest) => format!("~/{}", rest.display()),
        None => root.map(|root| root.display().to_string()).unwrap_or_default(),
    };
    let name = Line::new(Look::BOLD, concat!("Oriel ", env!("CARGO_PKG_VERSION")));
    name.with(Look::DIM, &format!(" in {folder}")).wrap(width)
}

pub(super) fn help(commands: &[CommandInfo], width: usize) -> Vec<Line> {
    let own = COMMANDS.iter().map(|(name, what)| (format!("/{name}"), (*what).to_owned()));
    let others = commands.iter().map(|it| match it.usage.as_str() {
        "" => (format!("/{}", it.name), it.description.clone()),
        usage => (format!("/{}", it.name), format!("{}: {usage}", it.description)),
    });
    let keys = KEYS.map(|(key, what)| (key.to_owned(), what.to_owned()));
    [pairs(own.chain(others), width), pairs(keys, width)].join(&Line::default())
}

fn pairs(pairs: impl IntoIterator<Item = (String, String)>, width: usize) -> Vec<Line> {
    let row = |(name, what): (String, String)| {
        let name = Line::new(Look::CYAN, &format!("  {name:<12} "));
        let what = Line::new(Look::PLAIN, &what);
        if name.width() > width / 2 {
            [name.wrap(width), what.hang(Line::spaces(4), width)].concat()
        } else {
            what.hang(name, width)
        }
    };
    pairs.into_iter().flat_map(row).collect()
}

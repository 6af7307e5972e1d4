//! A session's options as the editor's menus. Each is independent of the others.

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{self as acp, SessionConfigOptionCategory as Category};
use oriel::ai::Effort;
use oriel::chat::{Mode, Session};

use crate::client::invalid;

/// The value of an option that is not set.
const UNSET: &str = "default";

/// Each value with its name and what it does.
type Values = &'static [(&'static str, &'static str, &'static str)];

const MODES: Values = &[
    ("default", "Default", "Reason and act"),
    ("plan", "Plan", "Look and make a plan, and change nothing"),
    ("goal", "Goal", "Go on until the goal is reached"),
];
const APPROVALS: Values = &[
    ("ask", "Ask", "Ask before edits, commands and network requests"),
    ("auto", "Auto", "Edit without asking, and run commands where there is a sandbox"),
    ("yolo", "Yolo", "Ask for nothing"),
];
const WORK_MODES: Values = &[
    ("economy", "Economy", "A smaller prompt and fewer tools"),
    ("balanced", "Balanced", "The usual"),
    ("delivery", "Delivery", "Verify changes with lint and tests"),
];

pub(crate) fn modes(session: &Session) -> acp::SessionModeState {
    let modes =
        MODES.iter().map(|(id, name, about)| acp::SessionMode::new(*id, *name).description(*about));
    acp::SessionModeState::new(session.options().mode.name(), modes.collect())
}

pub(crate) fn all(session: &Session, models: &[String]) -> Vec<acp::SessionConfigOption> {
    let options = session.options();
    let described = |values: Values| {
        values
            .iter()
            .map(|(id, name, about)| {
                acp::SessionConfigSelectOption::new(*id, *name).description(*about)
            })
            .collect()
    };
    let plain = |value: &str| acp::SessionConfigSelectOption::new(value.to_owned(), value);
    let model = options.model.as_deref().or(models.first().map(String::as_str)).unwrap_or(UNSET);
    let unlisted = Some(model).filter(|model| models.iter().all(|listed| listed != model));
    let models = unlisted.into_iter().chain(models.iter().map(String::as_str)).map(plain).collect();
    let efforts =
        std::iter::once(UNSET).chain(Effort::ALL.iter().map(|it| it.name())).map(plain).collect();
    // Categories of one's own start with an underscore.
    let own = |name: &str| Category::Other(format!("_{name}"));
    let menus: [(_, _, _, &str, Vec<_>); 5] = [
        ("mode", "Mode", Category::Mode, options.mode.name(), described(MODES)),
        ("model", "Model", Category::Model, model, models),
        (
            "effort",
            "Reasoning effort",
            Category::ThoughtLevel,
            options.effort.map_or(UNSET, Effort::name),
            efforts,
        ),
        (
            "work_mode",
            "Work mode",
            own("work_mode"),
            options.work_mode.name(),
            described(WORK_MODES),
        ),
        (
            "tool_approval",
            "Tool approval",
            own("tool_approval"),
            options.approval.name(),
            described(APPROVALS),
        ),
    ];
    let menu =
        |(id, name, category, current, values): (&'static str, &str, Category, &str, Vec<_>)| {
            acp::SessionConfigOption::select(id, name, current.to_owned(), values)
                .category(category)
        };
    menus.map(menu).into()
}

pub(crate) fn set(session: &Session, id: &str, value: &str) -> Result<(), Error> {
    let mut options = session.options();
    let given = Some(value).filter(|value| *value != UNSET);
    match id {
        "mode" if value == "normal" => options.mode = Mode::Default,
        "mode" => options.mode = value.parse().map_err(invalid)?,
        "effort" => options.effort = given.map(str::parse).transpose().map_err(invalid)?,
        "work_mode" => options.work_mode = value.parse().map_err(invalid)?,
        "tool_approval" => options.approval = value.parse().map_err(invalid)?,
        "model" if given.is_none_or(|model| session.service().ai().models().knows(model)) => {
            options.model = given.map(str::to_owned);
        }
        "model" => {
            return Err(invalid(format!(
                "`{value}` is neither an alias nor PROVIDER/NAME of a known provider"
            )));
        }
        _ => return Err(invalid(format!("there is no option `{id}`"))),
    }
    session.configure(|current| *current = options);
    Ok(())
}

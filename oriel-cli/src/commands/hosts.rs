//! The headless hosts. They read the settings of whichever folders their editor opens.

use ai_lsp::LanguageServer;
use oriel::Environment;
use tokio::io::{stdin, stdout};

use crate::Failure;

pub(super) async fn lsp(environment: Environment, model: Option<String>) -> Result<(), Failure> {
    let mut server = LanguageServer::new(environment);
    if let Some(model) = model {
        server = server.model(model);
    }
    Ok(server.serve(stdin(), stdout()).await?)
}

#[cfg(feature = "acp")]
pub(super) async fn acp(
    environment: Environment,
    model: Option<String>,
    trace: bool,
) -> Result<(), Failure> {
    use ai_acp::AcpHost;
    /// Lines that an editor has not read from our standard error. Further ones are dropped.
    const MAX_WAITING_LINES: usize = 4096;

    let mut signals = crate::signals::listen()?;
    let own = environment.clone();
    let program = std::env::current_exe().ok();
    let setup = move |folder: std::path::PathBuf| {
        let environment = own.clone();
        let launcher =
            program.clone().into_iter().flat_map(|program| [program, "sandboxed".into()]);
        async move { Ok(oriel::Setup::builder(&environment, &folder).await?.launcher(launcher)) }
    };
    let host = AcpHost::new(setup).stop_on(async move { _ = signals.recv().await });
    let mut host = match model {
        Some(model) => host.model(model),
        None => host,
    };
    let (lines, waiting) = std::sync::mpsc::sync_channel::<Option<String>>(MAX_WAITING_LINES);
    let mut writer = None;
    if trace {
        let lines = lines.clone();
        host = host.trace(&environment, move |line| _ = lines.try_send(Some(line.to_owned())));
        let write = move || {
            waiting
                .iter()
                .map_while(|line| line)
                .for_each(|line| crate::screen::line(crate::screen::Style::Plain, &line))
        };
        writer = Some(tokio::task::spawn_blocking(write));
    }
    let served = host.serve(stdin(), stdout()).await;
    if let Some(writer) = writer {
        _ = lines.try_send(None);
        _ = tokio::time::timeout(std::time::Duration::from_secs(1), writer).await;
    }
    Ok(served?)
}

use ai_core::{Ai, AiBuilder, Capability, ModelErrorKind, ModelInfo, ModelNeed};
use ai_testkit::ScriptedModel;

fn base() -> AiBuilder {
    let mut seeing = ModelInfo::new("p/seeing");
    seeing.set(Capability::Images, true);
    let infos = [ModelInfo::new("p/first"), ModelInfo::new("p/second"), seeing];
    infos.into_iter().fold(Ai::builder(), |ai, info| ai.model(ScriptedModel::with_info(info, [])))
}

async fn select(ai: AiBuilder, need: ModelNeed) -> Result<String, ModelErrorKind> {
    let model = ai.build().models().select("agent", &need).await;
    model.map(|model| model.info().id.clone()).map_err(|error| error.kind())
}

#[tokio::test]
async fn the_most_specific_choice_wins() {
    let need = || ModelNeed::new("chat").prefer("default/code");
    assert_eq!(select(base(), need()).await.unwrap(), "p/first");
    let ai = || base().alias("default/code", ["p/second"]);
    assert_eq!(select(ai(), need()).await.unwrap(), "p/second");
    let ai = || {
        ai().agent_model("agent", None, "p/seeing").agent_model(
            "agent",
            Some("summarize"),
            "p/first",
        )
    };
    assert_eq!(select(ai(), need()).await.unwrap(), "p/seeing");
    assert_eq!(select(ai(), ModelNeed::new("summarize")).await.unwrap(), "p/first");
}

#[tokio::test]
async fn an_alias_gives_its_first_model_that_is_there_and_able() {
    let ai = || {
        base()
            .alias("default", ["gone/x", "more"])
            .alias("more", ["default", "p/second", "p/seeing"])
    };
    assert_eq!(select(ai(), ModelNeed::new("chat")).await.unwrap(), "p/second");
    assert_eq!(
        select(ai(), ModelNeed::new("chat").require(Capability::Images)).await.unwrap(),
        "p/seeing"
    );
}

#[tokio::test]
async fn no_other_model_is_put_in_the_place_of_the_chosen_one() {
    let chosen = |id| base().agent_model("agent", None, id);
    assert_eq!(
        select(chosen("p/typo"), ModelNeed::new("chat")).await,
        Err(ModelErrorKind::UnknownModel)
    );
    let need = ModelNeed::new("chat").require(Capability::Images);
    assert_eq!(select(chosen("p/first"), need).await, Err(ModelErrorKind::Unsupported));
    assert_eq!(
        select(Ai::builder(), ModelNeed::new("chat")).await,
        Err(ModelErrorKind::UnknownModel)
    );
}

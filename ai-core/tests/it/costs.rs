use ai_core::{Ai, ModelInfo, ModelRequest, Price, Reply, Usage};
use ai_testkit::{ScriptedModel, Step};
use serde_json::json;

fn price() -> Price {
    let long = json!({ "above": 1_000_000, "input": 2.0, "output": 1.5 });
    serde_json::from_value(json!({ "input": 2.0, "output": 10.0, "cached": 0.5, "long": long }))
        .unwrap()
}

#[test]
fn a_long_request_pays_the_surcharge_on_all_its_tokens() {
    let mut usage = Usage::new(1_000_000, 100_000);
    assert_eq!(price().of(&usage), 3.0);
    usage.input_tokens = 2_000_000;
    usage.cached_tokens = Some(1_000_000);
    assert_eq!(price().of(&usage), (2.0 + 0.5) * 2.0 + 1.5);
}

#[test]
fn a_sum_that_lacks_a_price_says_so_in_either_order() {
    let unpriced = Usage::new(10, 1);
    let priced = Usage::new(500_000, 0).priced(Some(price()));
    let text = |parts: &[Usage]| {
        let mut sum = Usage::default();
        parts.iter().for_each(|part| sum += *part);
        sum.cost_text()
    };
    assert_eq!(text(&[priced, priced]).unwrap(), "$2.0000");
    assert_eq!(text(&[unpriced, unpriced]), None);
    for parts in [[unpriced, priced, priced], [priced, priced, unpriced]] {
        assert_eq!(text(&parts).unwrap(), "$2.0000 plus requests with no price");
    }
}

#[tokio::test]
async fn a_reply_comes_with_its_cost() {
    let mut info = ModelInfo::new("test/priced");
    info.price = Some(price());
    let model = ScriptedModel::with_info(info, [Step::text("Hi").and_usage(500_000, 0)]);
    let model = Ai::builder().model(model).build().models().get("default").await.unwrap();
    let reply = Reply::collect(model.stream(ModelRequest::new("", "Hi").into())).await.unwrap();
    assert_eq!(reply.usage.unwrap().cost, Some(1.0));
}

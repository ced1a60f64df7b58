//! Tests the evaluator against examples, and against random templates whose true values are known.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{Evaluated, Evaluator, Template};
use crate::model::ParameterValue;
use crate::simulation::script::{REGIONS, stack_id};

const PREAMBLE: &str = "
Parameters:
  Stage: {Type: String}
  Hidden: {Type: String, NoEcho: 'true'}
  Zones: {Type: CommaDelimitedList}
  Stored: {Type: 'AWS::SSM::Parameter::Value<String>'}
  Unresolved: {Type: 'AWS::SSM::Parameter::Value<String>'}
  Unlisted: {Type: String, Default: a}
Mappings:
  Sizes: {prod: {Disk: 100, Loop: !FindInMap [Sizes, prod, Loop]}}
Conditions:
  IsDev: !Not [!Condition IsProd]
  IsProd: !Equals [!Ref Stage, prod]
  IsHidden: !Equals [!Ref Hidden, a]
  ProdOrHidden: !Or [!Condition IsHidden, {Condition: IsProd}]
  ProdAndHidden: !And [!Condition IsHidden, !Condition IsProd]
  Circular: !Not [!Condition Circular]
  Spelled: !Equals ['1.10', 1.10]
";

fn evaluator_with(template: Template, values: &[(&str, &str)]) -> Evaluator {
    let parameter = |&(name, value): &(&str, &str)| {
        let resolved = (name == "Stored").then(|| "from-ssm".into());
        (name.to_owned(), ParameterValue { given: Some(value.into()), resolved })
    };
    let parameters: BTreeMap<String, ParameterValue> = values.iter().map(parameter).collect();
    Evaluator::new(template, &stack_id("shop", REGIONS[0]), &parameters)
}

/// Returns an evaluator for the sections in `rest`, together with those of `PREAMBLE`.
pub fn evaluator(rest: &str) -> Evaluator {
    let values = [("Stage", "prod"), ("Hidden", "a"), ("Zones", "a, b"), ("Stored", "/name"), ("Unresolved", "/name")];
    evaluator_with(Template::parse(&format!("{PREAMBLE}{rest}")).unwrap(), &values)
}

fn value_of(expression: &str) -> Evaluated {
    evaluator(&format!("Resources:\n  A:\n    Properties:\n      P: {expression}")).property("A", "P")
}

#[test]
fn a_value_is_worked_out_from_parameters_mappings_and_conditions() {
    for (expression, expected) in [
        ("!Sub '${AWS::StackName}-${Stage}-${!Stage}'", "shop-prod-${Stage}"),
        ("{'Fn::Sub': ['${Stage}-${Own}', {Own: {Ref: Stored}, Stage: mine}]}", "mine-from-ssm"),
        ("!Sub ['${Stage}', {Unused: !Ref Hidden}]", "prod"),
        ("!Join ['-', [a, !Ref AWS::NoValue, 7, true]]", "a-7-true"),
        ("!Join ['|', !Ref Zones]", "a|b"),
        ("!Select [1, !Split ['.', !Ref AWS::URLSuffix]]", "com"),
        ("!FindInMap [Sizes, !Ref Stage, Disk]", "100"),
        ("!If [IsDev, !Ref Hidden, b]", "b"),
        ("!If [ProdOrHidden, a, b]", "a"),
    ] {
        assert_eq!(value_of(expression).text(), Some(expected), "{expression}");
    }
    assert_eq!(value_of("!If [IsProd, !Ref AWS::NoValue, a]"), Evaluated::Absent);
}

#[test]
fn a_value_that_depends_on_anything_else_is_unknown() {
    for expression in [
        "!Ref Hidden",
        "!Ref Unlisted",
        "!Ref Unresolved",
        "!Ref A",
        "!GetAtt A.Arn",
        "!ImportValue a",
        "!Sub '${A.Arn}'",
        "!Sub '${Stage'",
        "'{{resolve:ssm:name}}'",
        "!Join ['', ['{', '{resolve:ssm:name}}']]",
        "!Join ['', [a, !If [IsHidden, b, !Ref AWS::NoValue]]]",
        "!Select [1, [!Ref AWS::NoValue, a, b]]",
        "!Select [5, [a]]",
        "!FindInMap [Sizes, dev, Disk]",
        "!FindInMap [Sizes, prod, Loop]",
        "!If [ProdAndHidden, a, b]",
        "!If [Circular, a, b]",
        "!If [Spelled, a, b]",
        "{Name: a, 'Fn::Transform': {Name: Macro}}",
    ] {
        assert_eq!(value_of(expression), Evaluated::Unknown, "{expression}");
    }
    for rest in ["Transform: Macro", "Outputs: {'Fn::ForEach::A': []}", "Outputs: {'Fn::Transform': {}}"] {
        let unexpanded = evaluator(&format!("Resources: {{A: {{Properties: {{P: a}}}}}}\n{rest}"));
        assert!(unexpanded.property("A", "P") == Evaluated::Unknown && unexpanded.exports().is_none(), "{rest}");
    }
}

#[test]
fn a_scalar_that_is_not_quoted_is_never_known_to_differ_from_another_spelling_of_it() {
    assert_eq!(value_of("!Join ['-', [y, 007]]").text(), Some("y-007"));
    for (written, other) in [("007", "7"), ("1.10", "1.10"), ("1e3", "1e3"), ("no", "false"), ("True", "True")] {
        assert_ne!(value_of(written).equals(&Evaluated::of_text(other)), Some(false), "{written}");
    }
}

#[test]
fn functions_that_double_a_text_give_up() {
    let doubled = (0..50).fold(json!("ab"), |inner, _| json!({"Fn::Sub": ["${A}${A}", {"A": inner}]}));
    let template = serde_json::from_value(json!({"Resources": {"A": {"Properties": {"P": doubled}}}})).unwrap();
    assert_eq!(evaluator_with(template, &[]).property("A", "P"), Evaluated::Unknown);
}

/// The true values of the parameters `P0`, `P1` and `P2`.
const TRUE_VALUES: [&str; 3] = ["a", "b", "a"];

/// Generates an expression together with its true value. The condition `Cn` holds if `Pn` is `a`.
fn expression() -> impl Strategy<Value = (Value, String)> {
    let leaf = prop_oneof![
        "[a-c]{0,3}".prop_map(|text| (json!(text), text)),
        (0..3_usize).prop_map(|n| (json!({"Ref": format!("P{n}")}), TRUE_VALUES[n].to_owned())),
        (0..3_usize).prop_map(|n| (json!({"Fn::Sub": format!("<${{P{n}}}>")}), format!("<{}>", TRUE_VALUES[n]))),
        (0..3_usize).prop_map(|n| {
            (json!({"Fn::FindInMap": ["M", {"Ref": format!("P{n}")}, "K"]}), TRUE_VALUES[n].to_uppercase())
        }),
    ];
    leaf.prop_recursive(4, 24, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(|parts| {
                let (expressions, values): (Vec<Value>, Vec<String>) = parts.into_iter().unzip();
                (json!({"Fn::Join": ["-", expressions]}), values.join("-"))
            }),
            inner.clone().prop_map(|(it, value)| (json!({"Fn::Sub": ["${V}.", {"V": it}]}), format!("{value}."))),
            (0..5_usize, inner.clone(), inner).prop_map(|(n, then, otherwise)| {
                let holds = [true, false, true, false, true][n];
                (json!({"Fn::If": [format!("C{n}"), then.0, otherwise.0]}), if holds { then.1 } else { otherwise.1 })
            }),
        ]
    })
}

fn evaluate(expression: &Value, is_hidden: [bool; 3]) -> Evaluated {
    let is_a = |n: usize| json!({"Fn::Equals": [{"Ref": format!("P{n}")}, "a"]});
    let declared = |n: usize| json!({"Type": "String", "NoEcho": is_hidden[n]});
    let both = json!([{"Condition": "C0"}, {"Condition": "C1"}]);
    let template = json!({
        "Parameters": {"P0": declared(0), "P1": declared(1), "P2": declared(2)},
        "Mappings": {"M": {"a": {"K": "A"}, "b": {"K": "B"}}},
        "Conditions": {"C0": is_a(0), "C1": is_a(1), "C2": is_a(2), "C3": {"Fn::And": both}, "C4": {"Fn::Or": both}},
        "Resources": {"A": {"Properties": {"P": expression}}},
    });
    // A hidden parameter is given a wrong value, so that any use of it would show.
    let given = |n: usize| if is_hidden[n] { "wrong" } else { TRUE_VALUES[n] };
    let values = [("P0", given(0)), ("P1", given(1)), ("P2", given(2))];
    evaluator_with(serde_json::from_value(template).unwrap(), &values).property("A", "P")
}

fn any_json() -> impl Strategy<Value = Value> {
    let keys = "Ref|Condition|Key|Fn::(Sub|Join|If|Select|Split|FindInMap|ImportValue|GetAtt|Equals|And|Not)";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        r"(\$\{|\}|!|é|P0|C|0)*".prop_map(Value::from)
    ];
    leaf.prop_recursive(5, 40, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            (keys, inner).prop_map(|(key, value)| json!({key: value})),
        ]
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn with_every_parameter_known_the_value_is_the_true_one((expression, value) in expression()) {
        prop_assert_eq!(evaluate(&expression, [false; 3]), Evaluated::Text(value));
    }

    #[test]
    fn hiding_parameters_can_make_a_value_unknown_but_never_wrong(
        (expression, value) in expression(),
        is_hidden: [bool; 3],
    ) {
        let found = evaluate(&expression, is_hidden);
        prop_assert!(found == Evaluated::Unknown || found == Evaluated::Text(value), "{found:?}");
    }

    #[test]
    fn a_malformed_template_never_panics_and_no_value_differs_from_itself(value in any_json()) {
        let entry = json!({"Properties": {"P": value}, "Value": value, "Export": value});
        let template = json!({"Conditions": {"C": value}, "Mappings": value, "Resources": {"A": entry}, "Outputs": {"A": entry}});
        let evaluator = evaluator_with(serde_json::from_value(template).unwrap(), &[("P0", "a")]);
        prop_assert!(evaluator.imports().is_some() && evaluator.exports().is_some());
        let found = evaluator.property("A", "P");
        prop_assert_ne!(found.equals(&found), Some(false));
    }
}

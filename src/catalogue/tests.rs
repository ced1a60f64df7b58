use std::collections::BTreeSet;

use proptest::prelude::*;

use super::*;
use crate::assess::remediation;
use crate::text::Masked;

#[test]
fn each_case_and_example_gets_its_cause() {
    let cases = include_str!("cases.tsv").lines().filter(|line| !line.starts_with('#')).map(|line| {
        let fields: Vec<&str> = line.split('\t').collect();
        (fields[0].to_owned(), fields.get(1).copied().unwrap_or_default(), fields.get(2).copied())
    });
    let examples = catalogue()
        .iter()
        .flat_map(|entry| entry.examples.iter().map(|example| (entry.id.to_string(), example.as_str(), None)));
    let wrong: Vec<String> = cases
        .chain(examples)
        .filter(|(cause, reason, resource_type)| classify(&(*reason).into(), *resource_type).to_string() != *cause)
        .map(|(cause, reason, resource_type)| {
            format!("{}, not {cause}: {reason}", classify(&reason.into(), resource_type))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_cause_has_one_entry_with_an_example_a_fix_and_a_plain_headline() {
    let ids: BTreeSet<Cause> = catalogue().iter().map(|entry| entry.id).collect();
    assert_eq!((ids.len(), catalogue().len()), (Cause::NotStabilized as usize + 1, ids.len()));
    for entry in catalogue() {
        // A cancel is told by its place in the history, and has no text of its own.
        assert!(!entry.examples.is_empty() || entry.id == Cause::UserCancelled, "{} has no example", entry.id);
        assert!(!entry.fixes.is_empty(), "{} has no fix", entry.id);
        assert_eq!(entry.transient, entry.futile.is_empty(), "{}", entry.id);
        assert!(!entry.headlines.last().unwrap().replace("${id}", "").contains("${"), "{}", entry.id);
    }
}

#[test]
fn transient_causes_come_last_and_are_the_ones_with_waits() {
    assert!(catalogue().is_sorted_by_key(|entry| entry.transient));
    let transient: BTreeSet<Cause> = catalogue().iter().filter(|entry| entry.transient).map(|entry| entry.id).collect();
    assert_eq!(transient, remediation().wait_minutes.keys().copied().collect());
}

#[test]
fn a_reason_is_taken_apart() {
    let text = "Resource handler returned message: \"The bucket (a) is full (Service: S3, Status Code: 409, Request ID: AB1) \
                (SDK Attempt Count: 1)\" (RequestToken: t-1, HandlerErrorCode: InvalidRequest)";
    let expected = Reason {
        message: "The bucket (a) is full".into(),
        service: Some(Masked::new("S3")),
        http_status: Some(Masked::new("409")),
        error_code: None,
        handler_code: Some(Masked::new("InvalidRequest")),
        request_id: Some(Masked::new("AB1")),
    };
    assert_eq!(Reason::parse(&text.into()), expected);
    assert_eq!(
        Reason::parse(&"No (Service: AmazonEC2; Status Code: 400; Error Code: A.B; Req".into()).error_code.as_deref(),
        Some("A.B")
    );
}

#[test]
fn a_reader_gets_the_message_without_its_wrappers() {
    for (reason, plain) in [
        ("Received response status [FAILED] from custom resource. Message returned: No (RequestId: 1)", "No"),
        ("Error occurred during operation 'The breaker tripped'.", "The breaker tripped"),
        ("Error occurred during operation 'CreateRule'.", "Error occurred during operation 'CreateRule'."),
    ] {
        assert_eq!(Reason::parse(&reason.into()).plain(), plain);
    }
}

#[test]
fn facts_are_pulled_out_of_the_message() {
    for (reason, name, value) in [
        (
            "User: arn:aws:iam::1:user/ci is not authorized to perform: s3:PutObject on resource: arn:aws:s3:::a/b.",
            "denied_resource",
            "arn:aws:s3:::a/b",
        ),
        (
            "User: x is not authorized to perform: s3:PutObject because no permissions boundary allows it",
            "denied_by",
            "permissions boundary",
        ),
        ("The maximum number of VPCs has been reached.", "quota", "VPCs"),
        ("Cannot exceed quota for PoliciesPerRole: 10", "limit", "10"),
        ("Export net:Vpc-Id cannot be updated as it is in use by a", "export", "net:Vpc-Id"),
        (
            "Resource of type 'A::B::C' with identifier '{\"/properties/Name\":\"/aws/x\"}' already exists.",
            "taken",
            "/aws/x",
        ),
        ("Received 1 SUCCESS signal(s) out of 3.", "expected", "3"),
    ] {
        assert_eq!(
            classify(&(*reason).into(), None).entry().facts(&Masked::new(reason)).get(name).map(AsRef::as_ref),
            Some(value),
            "{reason}"
        );
    }
}

proptest! {
    #![proptest_config(crate::simulation::script::seeded(128))]

    #[test]
    fn whatever_a_custom_resource_relays_is_its_own_failure(entry in 0..catalogue().len(), noise in "\\PC{0,40}") {
        for example in &catalogue()[entry].examples {
            let relayed = format!("Received response status [FAILED] from custom resource. Message returned: {example}{noise}");
            prop_assert_eq!(classify(&relayed.into(), None), Cause::CustomResourceFailed);
            prop_assert!(!classify(&example.into(), Some("Custom::Thing")).is_transient());
        }
    }
}

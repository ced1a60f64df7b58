//! Tests masking. Each line of `secrets.txt` must lose its secret, and each line of `harmless.txt` must stay as it is.

use proptest::prelude::*;

use super::*;
use crate::simulation::script::seeded;

const LABELS: [&str; 16] = [
    "password",
    "DB_PASSWORD_PROD",
    "PGPASSWORD",
    "MasterUserPassword",
    "spring.datasource.password",
    "pwd",
    "passphrase",
    "clientSecret",
    "SecretString",
    "SECRET_KEY_BASE",
    "aws_secret_access_key",
    "x-api-key",
    "APIKey",
    "refresh_token",
    "STRIPE_KEY",
    "DB_PASS",
];
const LAYOUTS: [&str; 22] = [
    "LABEL=VALUE",
    "LABEL = VALUE",
    "LABEL: VALUE",
    "LABEL:VALUE",
    "LABEL='VALUE'",
    "LABEL=b'VALUE'",
    "LABEL: Some(\"VALUE\")",
    "{\"LABEL\":\"VALUE\",\"user\":\"app\"}",
    "{'LABEL': 'VALUE'}",
    "{:LABEL=>\"VALUE\"}",
    "env[\"LABEL\"] = \"VALUE\"",
    "clientToken=abc&LABEL=VALUE&user=app",
    "Request(ClientRequestToken=1a2b,LABEL=VALUE)",
    "INFO:root:LABEL: VALUE",
    "run --LABEL VALUE --force",
    "['run', '--LABEL', 'VALUE']",
    "[('LABEL', 'VALUE')]",
    "<LABEL>VALUE</LABEL>",
    "{\"Name\":\"/app/LABEL\",\"Overwrite\":true,\"Value\":\"VALUE\"}",
    "[{\"value\": \"VALUE\", \"name\": \"LABEL\"}]",
    "ParameterKey=Env,ParameterValue=prod ParameterKey=LABEL,ParameterValue=VALUE",
    "%22LABEL%22%3A%22VALUE%22",
];

fn fill_layout(layout: &str, label: &str, value: &str) -> String {
    layout.replace("LABEL", label).replace("VALUE", value)
}

/// Returns the text as it looks after being put in a JSON string `depth` times.
fn nested_in_json(text: String, depth: usize) -> String {
    (0..depth).fold(text, |inner, _| serde_json::json!({"body": inner}).to_string())
}

#[test]
fn secrets_are_masked() {
    let is_leak = |line: &Masked| line.contains("s3cr3t") || line.contains("swordfish");
    let leaks: Vec<Masked> = include_str!("secrets.txt").lines().map(Masked::new).filter(is_leak).collect();
    assert_eq!(leaks, [""; 0]);
    for text in ["-----BEGIN RSA PRIVATE KEY-----\ns3cr3t", "pass\u{200b}word=s3cr3t", "password:\n  s3cr3t"] {
        assert!(!Masked::new(text).contains("s3cr3t"), "{text}");
    }
}

#[test]
fn harmless_text_is_not_masked() {
    let damaged = include_str!("harmless.txt").lines().filter(|line| Masked::new(line) != *line);
    assert_eq!(damaged.map(Masked::new).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_text_around_a_secret_stays() {
    for (text, masked) in [
        ("user=app&password=a1b2&host=db", "user=app&password=[redacted]&host=db"),
        (r#"{"token":"a b","code":"E42"}"#, r#"{"token":"[redacted]","code":"E42"}"#),
        (r#"{"msg":"pwd=a1b2","code":"E42"}"#, r#"{"msg":"pwd=[redacted]","code":"E42"}"#),
        ("Authorization: Basic YTpi was refused", "Authorization: Basic [redacted] was refused"),
        ("(Key=Env,Value=prod) (Key=Token,Value=a1b2)", "(Key=Env,Value=prod) (Key=Token,Value=[redacted])"),
    ] {
        assert_eq!(Masked::new(text), masked);
    }
}

#[test]
fn a_line_of_a_log_is_masked_together_with_the_lines_around_it() {
    let masked = |lines: &[&str]| joined((0..lines.len()).map(|at| Masked::line_of(lines, at)), "|");
    assert_eq!(
        masked(&["start", "-----BEGIN PRIVATE KEY-----", "swordfish", "-----END PRIVATE KEY-----", "it broke"]),
        "start|-----BEGIN PRIVATE KEY-----|[redacted]|-----END PRIVATE KEY-----|it broke"
    );
    assert_eq!(masked(&[&"Zq8v".repeat(16), "it broke"]), "[redacted]|it broke");
    assert_eq!(masked(&["password:", "  swordfish", "it broke"]), "password:|[redacted]|it broke");
    assert_eq!(
        masked(&["{", r#" "Value": "swordfish","#, r#" "Type": "SecureString""#, "}"]),
        r#"{|"Value": "[redacted]",|"Type": "SecureString"|}"#
    );
}

#[test]
fn a_long_line_keeps_its_start() {
    let masked = Masked::new(&format!(r#"{{"code":"ECONNREFUSED","rows":[{}]}}"#, "1,".repeat(9_000)));
    assert!(masked.starts_with(r#"{"code":"ECONNREFUSED","#) && !masked.is_unaltered());
}

#[test]
fn unmasked_text_is_masked_even_in_a_debug_print() {
    assert!(!format!("{:?}", Unmasked::from("password=s3cr3t")).contains("s3cr3t"));
}

#[test]
fn a_name_is_masked_unless_it_is_in_cloudformations_syntax() {
    for name in ["ASIAPACIFICBUCKET123", "AWS::SecretsManager::Secret", "UPDATE_FAILED"] {
        assert_eq!(Masked::name(name), name);
    }
    assert_eq!(Masked::name("token=a1b2\u{1b}"), "token=[redacted]");
}

proptest! {
    #![proptest_config(seeded(2_000))]

    #[test]
    fn a_labelled_secret_is_masked_in_any_layout_at_any_depth(
        label in prop::sample::select(&LABELS[..]),
        layout in prop::sample::select(&LAYOUTS[..]),
        middle in "[a-zA-Z0-9+/_.!#$*@^~-]{2,30}",
        depth in 0..4usize,
        before in "([A-Za-z]{2,8} ){0,3}[|] ",
    ) {
        let text = nested_in_json(before + &fill_layout(layout, label, &format!("Zq8{middle}7Qz")), depth);
        let masked = Masked::new(&text);
        prop_assert!(!masked.contains("Zq8") && !masked.contains("7Qz"), "{masked}");
    }

    #[test]
    fn a_quoted_secret_is_masked_whatever_it_holds(secret in "[ -~]{0,20}", depth in 0..4usize) {
        let object = serde_json::json!({"password": format!("Zq8{secret}7Qz"), "user": "app"});
        let text = nested_in_json(object.to_string(), depth);
        let masked = Masked::new(&text);
        prop_assert!(!masked.contains("Zq8") && !masked.contains("7Qz"), "{masked}");
    }

    #[test]
    fn a_harmless_field_is_kept_in_any_layout(
        label in "(Secret|Password|Token|ApiKey|secret_|TOKEN_)(Arn|Name|Id|Length|Endpoint)|\
                  (Next|Client|Request)Token|S3Key|PARTITION_KEY|bypass|host",
        layout in prop::sample::select(&LAYOUTS[..]),
        value in "[a-z]{3}[0-9]{3}[a-z-]{0,10}",
        depth in 0..4usize,
    ) {
        let text = nested_in_json(fill_layout(layout, &label, &value), depth);
        prop_assert_eq!(Masked::new(&text), text.as_str());
    }

    #[test]
    fn a_name_that_holds_a_label_is_kept(
        name in "[a-z]{2,6}-(secret|password|token|api-key|credentials)(-[a-z]{2,6})?:[A-Za-z][A-Za-z0-9-]{1,12}",
        sentence in prop::sample::select(&[
            "Export N cannot be deleted",
            "No export named N found",
            "on resource: arn:aws:ssm:eu-west-1:1:N because",
            "{{resolve:secretsmanager:N}}",
        ][..]),
    ) {
        let text = sentence.replace(" N", &format!(" {name}")).replace(":N", &format!(":{name}"));
        prop_assert_eq!(Masked::new(&text), text.as_str());
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn masked_text_is_one_bounded_line(
        text in "(?s).{0,60}|(://|@|\\?|password|=|\"|\\\\|'| |Value|é|<|>|:|,|\\{|\\[|-|Name|\
                 value |string \\[|#/|/| is too |\\]|\\(|cookie|;|Authorization|\x1b){0,30}",
        times in 1..300usize,
    ) {
        let masked = Masked::new(&text.repeat(times));
        prop_assert!(masked.len() <= 1_500 && !masked.contains(char::is_control));
    }

    #[test]
    fn a_secret_is_masked_wherever_the_text_is_cut(before in 0..7_000usize, filler in "[a-z]{1,8} |token=[a-z]{400} ") {
        let text = format!("{} mysql://root:{}@db", &filler.repeat(7_000 / filler.len() + 1)[..before], "Z".repeat(40));
        prop_assert!(!Masked::new(&text).contains('Z'));
    }
}

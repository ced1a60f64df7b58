"""Tests how a failure's cause is identified, and how the advice is worded for each deployment tool."""

import json

from harness.stacks import ACCOUNT, DENIED, INVALID

OPAQUE = ("Cdn", "AWS::CloudFront::Function", "Error occurred during operation 'UpdateFunction'.")


def commands(report):
    return [step["command"] for step in report["steps"] if step["command"]]


def test_explain_gives_the_problem_and_says_when_it_guesses(account):
    known, guess = (
        json.loads(account.cli("explain", "--json", reason).stdout)
        for reason in ("The REST API doesn't contain any methods", "The export is in progress")
    )
    assert (known["problem"], known["certain"]) == ("api-has-no-methods", True)
    assert known["problem_link"].startswith("https://docs.aws.amazon.com/")
    assert (guess["cause"], guess["certain"], guess["transient"]) == ("resource-busy", False, False)


def test_a_guess_at_a_transient_cause_goes_to_a_person(account):
    account.invoke(account.stack("shop").block(("Db", "AWS::Glue::Table", "The export is in progress")).announcement())
    (report,) = account.reports()
    assert not account.requests("ContinueUpdateRollback")
    assert report["title"].endswith("(a guess)") and "only guesses" in report["decision"]["explanation"]


def test_a_cdk_user_reads_the_construct_and_gets_cdk_commands(account):
    shop = account.stack("Prod-Shop").block(DENIED)
    shop.settings["Parameters"] = [{"ParameterKey": "BootstrapVersion"}]

    def detail(request):
        metadata = {"aws:cdk:path": f"Prod/Shop/{request['LogicalResourceId']}/Resource"}
        return {"StackResourceDetail": {"Metadata": json.dumps(metadata)}}

    account.canned["DescribeStackResource"] = detail
    account.invoke(shop.announcement())
    (report,) = account.reports()
    assert (report["stack"]["tool"], report["root"]["construct"]) == ("cdk", f"Prod/Shop/{INVALID[0]}")
    assert "Prod/Shop/Orders (Orders, AWS::DynamoDB::Table)" in account.receive("text")[0]["Message"]
    assert "cdk rollback Prod/Shop" in commands(report)


def test_the_alert_leaves_a_hidden_error_to_diagnose_which_finds_it_in_cloudtrail(account):
    shop = account.stack("shop").block(OPAQUE)
    role = f"arn:aws:iam::{ACCOUNT}:role/deploy"
    call = {
        "errorCode": "AccessDenied",
        "errorMessage": f"User: {role} is not authorized to perform: cloudfront:UpdateFunction",
        "userIdentity": {"sessionContext": {"sessionIssuer": {"arn": role}}},
    }
    event = {"EventName": "UpdateFunction", "EventSource": "cloudfront.amazonaws.com", "EventTime": 1}
    second_page = {"Events": [event | {"CloudTrailEvent": json.dumps(call)}]}
    account.invoke(shop.announcement())
    assert commands(account.reports()[0])[0] == "cfn-medic diagnose shop --region eu-west-1"
    assert not account.requests("LookupEvents")

    by_hand = commands(json.loads(account.cli("diagnose", "shop", "--json").stdout))[0]
    assert " lookup-events " in by_hand and by_hand.endswith("--region us-east-1")

    account.canned["LookupEvents"] = lambda request: second_page if "NextToken" in request else {"NextToken": "2"}
    report = json.loads(account.cli("diagnose", "shop", "--json").stdout)
    assert "cloudfront:UpdateFunction failed with AccessDenied" in report["blockers"][0]["evidence"][0]
    assert report["steps"][0]["text"].startswith(f"Add this statement to {role}")

AWSTemplateFormatVersion: "2010-09-09"
Description: One team's topics for cfn-medic, with its email, Slack channel and pager. Deploy it in cfn-medic's own region.

Metadata:
  cfn-lint:
    config:
      # W1030 checks SlackWorkspaceId's empty default against a resource that exists only when the id is set.
      ignore_checks: [W1030]

Parameters:
  Team:
    Type: String
    AllowedPattern: "^[a-z0-9_-]{1,128}$"
    ConstraintDescription: must be the tag's value in lower case, with - for anything but letters, digits and _
    Description: The value of the stacks' team tag, in lower case, with - for anything but letters, digits and _.
  Email:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[^@\s]+@[^@\s]+$'
    Description: An address for the team's alerts. It gets nothing until its owner confirms the subscription.
  SlackWorkspaceId:
    Type: String
    Default: ""
    AllowedPattern: "^[0-9A-Z]*$"
    Description: A Slack workspace that is already authorized in Amazon Q Developer in chat applications.
  SlackChannelId:
    Type: String
    Default: ""
    AllowedPattern: "^[0-9A-Z]*$"
    Description: The id, not the name, of the team's channel. It must not be configured in this account already.
  PagerUrl:
    Type: String
    Default: ""
    NoEcho: true
    AllowedPattern: '^$|^https://\S+$'
    ConstraintDescription: must be an https address
    Description: The address of the team's pager's CloudWatch integration. With none, its pages go to the default pager.
  OwnSubscribers:
    Type: String
    Default: "no"
    AllowedValues: ["yes", "no"]
    Description: >-
      With yes, a team that has a pager but no Email or Slack gets text and chat topics too, for subscribers that you
      add yourself. With no, its mail and chat go to the default topics.
  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/.+$'
    Description: The KmsKeyArn of cfn-medic's own stack, if it has one. cfn-medic cannot use any other key.
  OrganizationId:
    Type: String
    Default: ""
    AllowedPattern: "^$|^o-[a-z0-9]{10,32}$"
    Description: >-
      Set this in the AlertsAccount, to let the organization's accounts publish to these topics. If empty, only this
      account may.
  PermissionsBoundaryArn:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:[a-z-]+:iam::(\d{12}|aws):policy/.+$'
    Description: A permissions boundary for every role.

Rules:
  SlackNeedsBothIds:
    RuleCondition: !Or [!Not [!Equals [!Ref SlackWorkspaceId, ""]], !Not [!Equals [!Ref SlackChannelId, ""]]]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref SlackWorkspaceId, ""]], !Not [!Equals [!Ref SlackChannelId, ""]]]
        AssertDescription: Set both SlackWorkspaceId and SlackChannelId, or neither.

Conditions:
  HasEmail: !Not [!Equals [!Ref Email, ""]]
  HasSlack: !Not [!Equals [!Ref SlackChannelId, ""]]
  HasPager: !Not [!Equals [!Ref PagerUrl, ""]]
  HasKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  HasOrganization: !Not [!Equals [!Ref OrganizationId, ""]]
  IsOrganizationDefault: !And [!Condition HasOrganization, !Equals [!Ref Team, default]]
  HasPageTopic: !Or [!Condition HasPager, !Condition IsOrganizationDefault]
  # With no Email, Slack or pager, the topics can only be meant for the team's own subscribers.
  HasTopicsForPeople: !Or
    - !Condition HasEmail
    - !Condition HasSlack
    - !Equals [!Ref OwnSubscribers, "yes"]
    - !Not [!Condition HasPager]
    - !Condition IsOrganizationDefault
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryArn, ""]]

Resources:
  # A topic with no subscribers would swallow the team's alerts. Without the topic, they go to the default one.
  TextTopic:
    Type: AWS::SNS::Topic
    Condition: HasTopicsForPeople
    Properties:
      TopicName: !Sub cfn-medic-${Team}-text
      DisplayName: cfn-medic
      KmsMasterKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  ChatTopic:
    Type: AWS::SNS::Topic
    Condition: HasTopicsForPeople
    Properties:
      TopicName: !Sub cfn-medic-${Team}-chat
      DisplayName: cfn-medic
      KmsMasterKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  PageTopic:
    Type: AWS::SNS::Topic
    Condition: HasPageTopic
    Properties:
      TopicName: !Sub cfn-medic-${Team}-page
      DisplayName: cfn-medic
      KmsMasterKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  OrganizationMayPublish:
    Type: AWS::SNS::TopicPolicy
    Condition: HasOrganization
    Properties:
      Topics:
        - !If [HasTopicsForPeople, !Ref TextTopic, !Ref AWS::NoValue]
        - !If [HasTopicsForPeople, !Ref ChatTopic, !Ref AWS::NoValue]
        - !If [HasPageTopic, !Ref PageTopic, !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Reports
            Effect: Allow
            Principal: {AWS: "*"}
            Action: sns:Publish
            Resource: "*"
            Condition: {StringEquals: {aws:PrincipalOrgID: !Ref OrganizationId}}
          - Sid: OwnAlarms
            Effect: Allow
            Principal: {Service: cloudwatch.amazonaws.com}
            Action: sns:Publish
            Resource: "*"
            Condition: {StringEquals: {aws:SourceOrgID: !Ref OrganizationId}}

  EmailSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties:
      TopicArn: !Ref TextTopic
      Protocol: email
      Endpoint: !Ref Email

  PagerSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasPager
    Properties:
      TopicArn: !Ref PageTopic
      Protocol: https
      Endpoint: !Ref PagerUrl

  SlackChannel:
    Type: AWS::Chatbot::SlackChannelConfiguration
    Condition: HasSlack
    Properties:
      ConfigurationName: !Sub ${AWS::StackName}-${AWS::Region}
      SlackWorkspaceId: !Ref SlackWorkspaceId
      SlackChannelId: !Ref SlackChannelId
      SnsTopicArns: [!Ref ChatTopic]
      IamRoleArn: !GetAtt SlackRole.Arn
      # Without this, the guardrail would be AdministratorAccess.
      GuardrailPolicies: [!Sub "arn:${AWS::Partition}:iam::aws:policy/AWSDenyAll"]

  SlackRole:
    Type: AWS::IAM::Role
    Condition: HasSlack
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: chatbot.amazonaws.com}, Action: sts:AssumeRole}]

Outputs:
  TextTopic:
    Condition: HasTopicsForPeople
    Description: Plain text with a subject, for email
    Value: !Ref TextTopic
  ChatTopic:
    Condition: HasTopicsForPeople
    Description: Amazon Q Developer custom notifications, for Slack
    Value: !Ref ChatTopic
  PageTopic:
    Condition: HasPageTopic
    Description: ALARM and OK in the shape of a CloudWatch alarm, for the pager
    Value: !Ref PageTopic

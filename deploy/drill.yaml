AWSTemplateFormatVersion: "2010-09-09"
Description: A drill for cfn-medic, which make drill deploys and removes. It fails on purpose, and holds nothing of value.

Metadata:
  cfn-lint:
    config:
      # W1030 checks the parameters' empty defaults against resources that exist only when those parameters are set.
      ignore_checks: [W1030]

# This template is deployed three times, and Part says which stack it makes. The props stack holds the supporting
# resources: it is created first, and stays healthy. The root stack uses the service role from the props stack, and
# nests the child stack.
Parameters:
  Part:
    Type: String
    AllowedValues: [props, root, child]
  Stack:
    Type: String
    Default: ""
    Description: For the props stack, the name of the root stack.
  JsonTopic:
    Type: String
    Default: ""
    Description: For the props stack, cfn-medic's JSON topic.
  PermissionsBoundaryArn:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:[a-z-]+:iam::(\d{12}|aws):policy/.+$'
    Description: A permissions boundary for every role.
  TemplateUrl:
    Type: String
    Default: ""
    Description: For the root stack, the URL of this file in the props stack's bucket.
  HandlerArn:
    Type: String
    Default: ""
    Description: For the root and child stacks, the ARN of the props stack's function.
  Step:
    Type: String
    Default: working
    AllowedValues: [working, broken]
    Description: An update that sets this to broken fails, and so does its first rollback.

Conditions:
  IsProps: !Equals [!Ref Part, props]
  IsRoot: !Equals [!Ref Part, root]
  IsChild: !Equals [!Ref Part, child]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryArn, ""]]

Resources:
  Child:
    Type: AWS::CloudFormation::Stack
    Condition: IsRoot
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      TemplateURL: !Ref TemplateUrl
      Parameters: {Part: child, HandlerArn: !Ref HandlerArn, Step: !Ref Step}

  Drill:
    Type: Custom::CfnMedicDrill
    Condition: IsChild
    Properties:
      ServiceToken: !Ref HandlerArn
      ServiceTimeout: 60
      Step: !Ref Step

  Bucket:
    Type: AWS::S3::Bucket
    Condition: IsProps
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete

  HandlerLog:
    Type: AWS::Logs::LogGroup
    Condition: IsProps
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}
      RetentionInDays: 1

  Handler:
    Type: AWS::Lambda::Function
    Condition: IsProps
    Properties:
      FunctionName: !Ref AWS::StackName
      Runtime: python3.13
      Handler: index.handle
      Timeout: 30
      Role: !GetAtt HandlerRole.Arn
      Environment: {Variables: {BUCKET: !Ref Bucket}}
      Code:
        ZipFile: |
          import json, os, urllib.request
          import boto3

          def why_it_fails(request):
              if request["RequestType"] != "Update":
                  return None
              if request["ResourceProperties"]["Step"] == "broken":
                  return "This is a <drill> & nothing is wrong."
              s3, bucket = boto3.client("s3"), os.environ["BUCKET"]
              if s3.list_objects_v2(Bucket=bucket, Prefix="rollback-failed")["KeyCount"]:
                  return None
              s3.put_object(Bucket=bucket, Key="rollback-failed")
              return "Rate exceeded"

          def handle(request, _):
              reason = why_it_fails(request)
              answer = {name: request[name] for name in ("StackId", "RequestId", "LogicalResourceId")}
              answer |= {"PhysicalResourceId": "drill", "Status": "FAILED" if reason else "SUCCESS", "Reason": reason or "Done"}
              body = json.dumps(answer).encode()
              urllib.request.urlopen(urllib.request.Request(request["ResponseURL"], body, {"Content-Type": ""}, method="PUT"))

  HandlerRole:
    Type: AWS::IAM::Role
    Condition: IsProps
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: drill
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}
              - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/rollback-failed"}
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt HandlerLog.Arn}

  # With a service role, cfn-medic can continue the rollback under its default settings.
  ServiceRole:
    Type: AWS::IAM::Role
    Condition: IsProps
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: cloudformation.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: drill
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: lambda:InvokeFunction, Resource: !GetAtt Handler.Arn}
              - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Bucket.Arn}/*"}
              - Effect: Allow
                Action: cloudformation:*
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${Stack}-Child-*
              - {Effect: Allow, Action: iam:PassRole, Resource: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}/*"}
      # A known path lets the iam:PassRole statement above match this role, whose name is generated.
      Path: !Sub /${Stack}/

  Reports:
    Type: AWS::SQS::Queue
    Condition: IsProps
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete

  TopicMaySend:
    Type: AWS::SQS::QueuePolicy
    Condition: IsProps
    Properties:
      Queues: [!Ref Reports]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: sns.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt Reports.Arn
            Condition: {ArnEquals: {aws:SourceArn: !Ref JsonTopic}}

  Subscription:
    Type: AWS::SNS::Subscription
    Condition: IsProps
    Properties:
      TopicArn: !Ref JsonTopic
      Protocol: sqs
      Endpoint: !GetAtt Reports.Arn

Outputs:
  Bucket: {Condition: IsProps, Value: !Ref Bucket}
  TemplateUrl: {Condition: IsProps, Value: !Sub "https://s3.${AWS::Region}.${AWS::URLSuffix}/${Bucket}/drill.yaml"}
  HandlerArn: {Condition: IsProps, Value: !GetAtt Handler.Arn}
  ServiceRole: {Condition: IsProps, Value: !GetAtt ServiceRole.Arn}
  Reports: {Condition: IsProps, Value: !Ref Reports}

AWSTemplateFormatVersion: "2010-09-09"
Description: Forwards this region's stack events to cfn-medic's home region, so that it hears of failures here within seconds.

Parameters:
  HomeRegion:
    Type: String
    AllowedPattern: '^[a-z]+(-[a-z]+)+-\d+$'
    Description: The region where cfn-medic is deployed in this account.
  PermissionsBoundaryArn:
    Type: String
    Default: ""
    AllowedPattern: '^$|^arn:[a-z-]+:iam::(\d{12}|aws):policy/.+$'
    Description: A permissions boundary for every role.

Rules:
  NotInTheHomeRegion:
    Assertions:
      - Assert: !Not [!Equals [!Ref HomeRegion, !Ref AWS::Region]]
        AssertDescription: Deploy this in each region but cfn-medic's own, which needs no forwarding.

Conditions:
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryArn, ""]]

Resources:
  Forward:
    Type: AWS::Events::Rule
    Properties:
      Description: The stack events that cfn-medic acts on
      # A test checks that this pattern is the same as the one in template.yaml.
      EventPattern:
        source: [aws.cloudformation]
        detail-type:
          - CloudFormation Stack Status Change
          - CloudFormation Drift Detection Status Change
          - CloudFormation StackSet Operation Status Change
        detail:
          status-details:
            $or:
              - status:
                  - CREATE_FAILED
                  - DELETE_COMPLETE  # may end an incident that was paged while the ledger was down
                  - DELETE_FAILED
                  - IMPORT_ROLLBACK_COMPLETE
                  - IMPORT_ROLLBACK_FAILED
                  - ROLLBACK_COMPLETE
                  - ROLLBACK_FAILED
                  - UPDATE_FAILED
                  - UPDATE_ROLLBACK_COMPLETE
                  - UPDATE_ROLLBACK_FAILED
              # A StackSet's operation can succeed although instances failed, if its tolerance allows that.
              - status: [FAILED, STOPPED, SUCCEEDED]
              - status: [UPDATE_COMPLETE]
                status-reason: [{wildcard: "*could not be deleted*"}]
              - stack-drift-status: [DRIFTED, IN_SYNC]
                detection-status: [DETECTION_COMPLETE, DETECTION_FAILED]
      Targets:
        - Id: home
          Arn: !Sub arn:${AWS::Partition}:events:${HomeRegion}:${AWS::AccountId}:event-bus/default
          RoleArn: !GetAtt Forwarder.Arn

  Forwarder:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: events.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: forward
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${HomeRegion}:${AWS::AccountId}:event-bus/default

AWSTemplateFormatVersion: "2010-09-09"
Description: Rolls cfn-medic out to organizational units, new accounts included. Each account gets its own deployment.

Parameters:
  OrganizationId:
    Type: String
    AllowedPattern: "^o-[a-z0-9]{10,32}$"
    Description: The organization's id. Only its accounts may read the function's code.
  OrganizationalUnits:
    Type: CommaDelimitedList
    AllowedPattern: "^(ou-[a-z0-9]{4,32}-[a-z0-9]{8,32}|r-[a-z0-9]{4,32})$"
    Description: The ids of the units to cover, or the root's id for all, separated by commas.
  AlertsAccount:
    Type: String
    AllowedPattern: '^\d{12}$'
    Description: The account where deploy/team.yaml is deployed with Team=default, in this region.
  Release:
    Type: String
    Default: ""
    AllowedPattern: "^[0-9a-z._-]*$"
    Description: >-
      The release that make dist printed. Leave it empty at first, to create only the bucket. Set it once the files are
      in the bucket. Emptying it removes cfn-medic from every account.
  CallAs:
    Type: String
    Default: SELF
    AllowedValues: [SELF, DELEGATED_ADMIN]
    Description: SELF in the management account, and DELEGATED_ADMIN in an account that administers StackSets for it.
  # The remaining parameters are passed to each deployment. template.yaml describes them.
  Mode: {Type: String, Default: notify, AllowedValues: [act, notify]}
  AfterFix: {Type: String, Default: notify, AllowedValues: [act, notify]}
  Evidence: {Type: String, Default: "on", AllowedValues: ["on", "off"]}
  LogLines: {Type: String, Default: "off", AllowedValues: ["on", "off"]}
  Regions: {Type: String, Default: ""}
  NotifyOnly: {Type: String, Default: ""}
  Ignore: {Type: String, Default: ""}
  Quiet: {Type: String, Default: ""}
  TeamTag: {Type: String, Default: ""}
  KmsKeyArn: {Type: String, Default: ""}
  PermissionsBoundaryArn: {Type: String, Default: ""}
  PermissionsBoundaryName: {Type: String, Default: ""}

Conditions:
  HasRelease: !Not [!Equals [!Ref Release, ""]]

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}

  OrganizationMayRead:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: "*"}
            Action: s3:GetObject
            Resource: !Sub ${Bucket.Arn}/*
            Condition: {StringEquals: {aws:PrincipalOrgID: !Ref OrganizationId}}
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  Deployments:
    Type: AWS::CloudFormation::StackSet
    Condition: HasRelease
    DependsOn: OrganizationMayRead
    Properties:
      StackSetName: !Ref AWS::StackName
      Description: cfn-medic in each account
      TemplateURL: !Sub https://${Bucket.RegionalDomainName}/cfn-medic-${Release}.json
      Capabilities: [CAPABILITY_IAM]
      PermissionModel: SERVICE_MANAGED
      CallAs: !Ref CallAs
      AutoDeployment: {Enabled: true, RetainStacksOnAccountRemoval: false}
      # If an account joins during a rollout, its deployment is queued.
      ManagedExecution: {Active: true}
      # No failure is tolerated, because it would silently leave an account without cfn-medic.
      OperationPreferences: {FailureToleranceCount: 0, MaxConcurrentCount: 10, ConcurrencyMode: SOFT_FAILURE_TOLERANCE}
      StackInstancesGroup:
        - DeploymentTargets: {OrganizationalUnitIds: !Ref OrganizationalUnits}
          # A function's code must be in a bucket of its own region.
          Regions: [!Ref AWS::Region]
      Parameters:
        - {ParameterKey: CodeBucket, ParameterValue: !Ref Bucket}
        - {ParameterKey: AlertsAccount, ParameterValue: !Ref AlertsAccount}
        - {ParameterKey: Mode, ParameterValue: !Ref Mode}
        - {ParameterKey: AfterFix, ParameterValue: !Ref AfterFix}
        - {ParameterKey: Evidence, ParameterValue: !Ref Evidence}
        - {ParameterKey: LogLines, ParameterValue: !Ref LogLines}
        - {ParameterKey: Regions, ParameterValue: !Ref Regions}
        - {ParameterKey: NotifyOnly, ParameterValue: !Ref NotifyOnly}
        - {ParameterKey: Ignore, ParameterValue: !Ref Ignore}
        - {ParameterKey: Quiet, ParameterValue: !Ref Quiet}
        - {ParameterKey: TeamTag, ParameterValue: !Ref TeamTag}
        - {ParameterKey: KmsKeyArn, ParameterValue: !Ref KmsKeyArn}
        - {ParameterKey: PermissionsBoundaryArn, ParameterValue: !Ref PermissionsBoundaryArn}
        - {ParameterKey: PermissionsBoundaryName, ParameterValue: !Ref PermissionsBoundaryName}

Outputs:
  Bucket:
    Description: Copy the files that make dist made into it
    Value: !Ref Bucket

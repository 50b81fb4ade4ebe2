# An ordinary CloudFormation template. On AWS it makes things that cost money.
#
#   trueup apply ec2-web.yaml -P ImageId=ami-...
#   trueup destroy ec2-web
AWSTemplateFormatVersion: "2010-09-09"
Description: A web server in its own VPC, with a fixed public address and a data volume.

Parameters:
  ImageId:
    Type: AWS::EC2::Image::Id
    Description: An x86-64 Amazon Linux 2023 image in your region.
  Size:
    Type: String
    Default: small
    AllowedValues: [small, large]
  WebClients:
    Type: String
    Default: 0.0.0.0/0
    AllowedPattern: '(\d{1,3}\.){3}\d{1,3}/\d{1,2}'
    Description: Who may reach port 80.

Mappings:
  Sizes:
    small: {InstanceType: t3.micro, DataGiB: 8}
    large: {InstanceType: t3.large, DataGiB: 32}

Resources:
  Vpc:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: 10.0.0.0/16
      EnableDnsHostnames: true
      Tags:
        - {Key: Name, Value: !Ref "AWS::StackName"}

  Subnet:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.0.1.0/24
      AvailabilityZone: !Select [0, !GetAZs ""]

  Gateway:
    Type: AWS::EC2::InternetGateway

  GatewayAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties:
      VpcId: !Ref Vpc
      InternetGatewayId: !Ref Gateway

  RouteTable:
    Type: AWS::EC2::RouteTable
    Properties:
      VpcId: !Ref Vpc

  DefaultRoute:
    Type: AWS::EC2::Route
    DependsOn: GatewayAttachment
    Properties:
      RouteTableId: !Ref RouteTable
      DestinationCidrBlock: 0.0.0.0/0
      GatewayId: !Ref Gateway

  SubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties:
      SubnetId: !Ref Subnet
      RouteTableId: !Ref RouteTable

  WebGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: HTTP
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 80, ToPort: 80, CidrIp: !Ref WebClients}

  Web:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref ImageId
      InstanceType: !FindInMap [Sizes, !Ref Size, InstanceType]
      SubnetId: !Ref Subnet
      SecurityGroupIds: [!Ref WebGroup]
      # A second call after the launch. The instance is not ready until it has taken effect.
      SourceDestCheck: false
      MetadataOptions: {HttpTokens: required}
      UserData:
        Fn::Base64: !Sub |
          #!/bin/sh
          mkdir -p /srv/www
          echo "Hello from ${AWS::StackName}" > /srv/www/index.html
          cat > /etc/systemd/system/www.service <<EOF
          [Service]
          ExecStart=/usr/bin/python3 -m http.server 80 --directory /srv/www
          DynamicUser=yes
          AmbientCapabilities=CAP_NET_BIND_SERVICE
          [Install]
          WantedBy=multi-user.target
          EOF
          systemctl enable --now www
      Tags:
        - {Key: Name, Value: !Sub "${AWS::StackName}-web"}

  Address:
    Type: AWS::EC2::EIP
    DependsOn: GatewayAttachment
    Properties:
      Domain: vpc
      InstanceId: !Ref Web

  Data:
    Type: AWS::EC2::Volume
    Properties:
      # The subnet's zone rather than the instance's, so that a new instance keeps this volume.
      AvailabilityZone: !GetAtt Subnet.AvailabilityZone
      Size: !FindInMap [Sizes, !Ref Size, DataGiB]
      VolumeType: gp3
      Encrypted: true

  DataAttachment:
    Type: AWS::EC2::VolumeAttachment
    Properties:
      InstanceId: !Ref Web
      VolumeId: !Ref Data
      Device: /dev/sdf

Outputs:
  Url:
    Value: !Sub "http://${Address}/"
  InstanceId:
    Value: !Ref Web
  VolumeId:
    Value: !Ref Data

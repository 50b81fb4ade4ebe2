# Worker nodes on EC2 for a cluster that already exists. On AWS they cost money.
# The image needs kubeadm and a kubelet, and `kubectl` on this machine must reach the cluster.
#
#   trueup apply kubernetes-nodes.yaml -P ImageId=ami-... -P Subnet=subnet-... \
#       -P SecurityGroups=sg-... -P Join="$(kubeadm token create --print-join-command --ttl 0)"
#   trueup apply kubernetes-nodes.yaml -P ImageId=ami-...   # rolls to a new image
#   trueup scale kubernetes-nodes/Nodes 10
#   trueup worker                                                    # replaces nodes that fail
Parameters:
  ImageId: {Type: AWS::EC2::Image::Id}
  Subnet: {Type: AWS::EC2::Subnet::Id}
  SecurityGroups: {Type: List<AWS::EC2::SecurityGroup::Id>}
  Join: {Type: String, NoEcho: true, Description: The command that joins a node to the cluster.}
  Size: {Type: Number, Default: 3}
  InstanceType: {Type: String, Default: m6i.large}
  CheckEvery: {Type: String, Default: 30s}
  MinReady: {Type: String, Default: 30s}

Resources:
  Nodes:
    Type: Trueup::Group
    Properties:
      Size: !Ref Size
      MaxSurge: 1
      MinReady: !Ref MinReady
      Drain:
        # Tried until it succeeds or the time is up, so it allows for a node that has already left.
        Run: |
          set -e
          node=$(kubectl get node "$TRUEUP_ATTR_PRIVATEDNSNAME" --ignore-not-found --output name)
          if [ -n "$node" ]; then
            kubectl drain "$node" --ignore-daemonsets --delete-emptydir-data
            kubectl delete "$node"
          fi
        Timeout: 30m
      Member:
        Type: AWS::EC2::Instance
        # For joining the cluster, too.
        Timeout: 20m
        Health:
          Run: kubectl wait "node/$TRUEUP_ATTR_PRIVATEDNSNAME" --for condition=Ready --timeout 0
          Every: !Ref CheckEvery
          Grace: 10m
        Properties:
          ImageId: !Ref ImageId
          InstanceType: !Ref InstanceType
          SubnetId: !Ref Subnet
          SecurityGroupIds: !Ref SecurityGroups
          # Pods have addresses of their own. No node counts as ready before this is in force.
          SourceDestCheck: false
          Tags: [{Key: Name, Value: node-%index%}]
          UserData:
            Fn::Base64: !Sub |
              #!/bin/sh
              ${Join} --node-name "$(hostname -f)"

Outputs:
  Nodes: {Value: !GetAtt Nodes.PrivateDnsName}

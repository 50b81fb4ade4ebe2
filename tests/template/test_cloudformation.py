import pytest

from tests.template.fakes import Aws, value_of
from trueup.model.errors import DriverError, ErrorClass


def cfn(value, header="Description: a test"):
    return f"""\
        {header}
        Parameters:
          Flag: {{Type: String, Default: true, AllowedValues: [true, false]}}
          Answer: {{Type: String, Default: yes}}
          Count: {{Type: Number, Default: 2, MinValue: '1'}}
          Subnets: {{Type: 'List<AWS::EC2::Subnet::Id>', Default: 'a, b'}}
          Image: {{Type: 'AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>', Default: /image}}
        Mappings:
          Sizes: {{eu-west-1: {{64: big, list: [a, b]}}}}
        Conditions:
          Flagged: !Equals [!Ref Flag, true]
          Neither: !Not [!Or [!Condition Flagged, !Equals [!Ref Count, 3]]]
          Agreed: !And [!Equals [!Ref Answer, yes], !Equals [!Ref Count, 2]]
        Resources:
          Thing: {{Type: Test::Thing, Metadata: {{any: thing}}}}
        Outputs:
          out: {{Value: {value}, Export: {{Name: x}}}}
        """


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("!Ref Thing", "id-Thing"),
        ("!Ref Count", "2"),
        ("!Ref Subnets", ["a", "b"]),
        ("!Ref Image", "ami-1"),
        ("!GetAtt Thing.address", "192.0.2.1"),
        ("!GetAtt [Thing, address]", "192.0.2.1"),
        ("!Sub '${AWS::StackName} ${Thing} ${Thing.address} $a'", "demo id-Thing 192.0.2.1 $a"),
        ("!Sub '${!Literal} ${!a.b'", "${Literal} ${a.b"),
        ("!Sub ['${Count}-${v}', {Count: !Ref Flag, v: 1.10}]", "true-1.10"),
        ("!Sub '${AWS::Partition}:${AWS::AccountId}'", "aws:123456789012"),
        ("!Join [':', [a, 1, !Ref 'AWS::NoValue', !Ref Thing]]", "a:1:id-Thing"),
        ("!Select ['1', !Split [',', 'a,b']]", "b"),
        ("!Select [0, !GetAZs '']", "eu-west-1a"),
        ("!GetAZs us-east-2", ["us-east-2a", "us-east-2b"]),
        ("!FindInMap [Sizes, !Ref 'AWS::Region', 64]", "big"),
        ("!Base64 é", "w6k="),
        ("!Cidr [10.0.0.0/16, 2, 8]", ["10.0.0.0/24", "10.0.1.0/24"]),
        ("!Cidr ['2001:db8::/56', '1', 64]", ["2001:db8::/64"]),
        ("[!If [Flagged, a, b], !If [Neither, a, b], !If [Agreed, a, b]]", ["a", "b", "a"]),
        ("{a: !If [Neither, 1, !Ref 'AWS::NoValue']}", {}),
        ("{Condition: data}", {"Condition": "data"}),
    ],
)
def test_values(files, written, value):
    assert files.output(cfn(written), aws=Aws()) == value


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("!Ref Thng", "did you mean 'Thing'?"),
        ("!Ref 'AWS::region'", "did you mean 'AWS::Region'?"),
        ("!Joinn [a, [b]]", "did you mean 'Fn::Join'?"),
        ("!GetAtt Thing", "expected Resource.Attribute"),
        ("!Sub 'echo ${HOSTNAME_X}'", "unknown variable 'HOSTNAME_X'"),
        ("!Sub '${Count'", "never closed"),
        ("!Sub '${Subnets}'", "not a list"),
        ("!Select [2, [a]]", "out of range"),
        ("!FindInMap [Sizes, eu-west-2, 64]", "did you mean 'eu-west-1'?"),
        ("!Cidr [10.0.0.0/24, 3, 7]", "has no room"),
        ("!If [Flaged, a, b]", "did you mean 'Flagged'?"),
        ("!Equals [a, b]", "only in a condition"),
        ("!ImportValue x", "Fn::ImportValue is not supported"),
        ("{'Fn::Join': [a, []], b: 1}", "must be the only key"),
        ("'{{resolve:ssm:x}}'", "dynamic reference"),
        ("!Sub '{{resolve:ssm:${Thing}}}'", "dynamic reference"),
        ("!Join ['', ['{{', 'resolve:ssm:x}}']]", "dynamic reference"),
        ("{get_param: Flag}", "is HOT syntax"),
    ],
)
def test_mistakes(files, written, message):
    found = files.mistake(cfn(written), aws=Aws())
    assert found.startswith("17: ")
    assert message in found


def test_aws_is_asked_only_for_what_is_used_and_only_once(files):
    aws = Aws("cn-north-1")
    files.compile(cfn("!Ref Thing"), aws=aws)
    assert aws.asked == []
    value = files.output(cfn("!Sub '${AWS::Partition} ${AWS::URLSuffix}'"), aws=aws)
    assert (value, aws.asked) == ("aws-cn amazonaws.com.cn", ["region"])


def test_a_failure_of_aws_is_not_a_mistake_in_the_file(files):
    class Down(Aws):
        def account(self):
            raise DriverError(ErrorClass.CREDENTIALS, "expired")

    with pytest.raises(DriverError, match="expired"):
        files.compile(cfn("!Ref 'AWS::AccountId'"), aws=Down())


def test_offline_what_aws_would_say_is_unknown(files):
    text = cfn("[!FindInMap [Sizes, !Ref 'AWS::Region', x], !Select [5, !GetAZs ''], !Ref Image]")
    assert "out" in files.definition(text, offline=True).outputs
    assert "no AWS account" in str(files.mistakes(text)[0])


@pytest.mark.parametrize(
    ("header", "type_name", "value"),
    [
        ("Description: x", "AWS::Test::Thing", "YQ=="),
        ("Description: x", "Test::Thing", "YQ=="),
        ("AWSTemplateFormatVersion: 2010-09-09", "OS::Test::Thing", "a"),
        ("HeatTemplateFormatVersion: 2012-12-12", "Test::Thing", "a"),
        ("HeatTemplateFormatVersion: 2012-12-12", "AWS::Test::Thing", "YQ=="),
    ],
)
def test_base64_encodes_unless_heat_would_be_the_one_to_read_it(files, header, type_name, value):
    text = f"{header}\nResources: {{A: {{Type: {type_name}, Properties: {{value: !Base64 a}}}}}}"
    assert value_of(files.definition(text).resources["A"].properties) == {"value": value}


@pytest.mark.parametrize(
    ("keys", "retained"),
    [
        ("DeletionPolicy: Retain", (True, False)),
        ("UpdateReplacePolicy: Retain", (False, True)),
        ("DeletionPolicy: Delete", (False, False)),
    ],
)
def test_the_two_retain_policies_are_separate(files, keys, retained):
    resource = files.definition(f"Resources: {{A: {{Type: Test::Thing, {keys}}}}}").resources["A"]
    assert (resource.retain_on_delete, resource.retain_on_replace) == retained


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ("CreationPolicy: {}", "CreationPolicy"),
        ("UpdatePolicy: {}", "UpdatePolicy"),
        ("DeletionPolicy: Snapshot", "Snapshot"),
        ("Metadata: {'AWS::CloudFormation::Init': {}}", "AWS::CloudFormation::Init"),
    ],
)
def test_unsupported_resource_keys_are_refused_by_name(files, keys, name):
    found = files.mistake(f"Resources: {{A: {{Type: Test::Thing, {keys}}}}}")
    assert name in found
    assert "is not supported" in found


def test_transforms_are_refused_by_name(files):
    assert "'Transform' in the stack file is not" in files.mistake(cfn("a", "Transform: x"))


def test_rules_judge_parameters(files):
    text = """\
        Parameters: {Stage: {Type: String}, Size: {Type: String, Default: small}}
        Rules:
          Production:
            RuleCondition: !Equals [!Ref Stage, prod]
            Assertions:
              - Assert: !Contains [[large], !Ref Size]
                AssertDescription: production needs room
        Resources: {}
        """
    assert files.definition(text, parameters={"Stage": "test"}).resources == {}
    assert files.definition(text, offline=True).resources == {}
    assert files.mistake(text, parameters={"Stage": "prod"}) == (
        "6: the parameters break rule 'Production': production needs room"
    )


@pytest.mark.parametrize("default", ["true", "True", "TRUE"])
def test_an_unquoted_true_is_the_text_true(files, default):
    text = f"""
        Parameters: {{P: {{Type: String, Default: {default}, AllowedValues: ['true', 'false']}}}}
        Conditions: {{C: !Equals [!Ref P, 'true']}}
        Resources: {{}}
        Outputs: {{out: {{Value: !If [C, !Ref P, other]}}}}
        """
    assert files.output(text) == "true"

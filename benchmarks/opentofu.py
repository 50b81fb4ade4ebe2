"""OpenTofu's side of the EC2 benchmark. It downloads nothing, and talks only to the stand-in."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

PARALLELISM = 100
PROVIDER = "registry.opentofu.org/hashicorp/aws"
# An override needs no `init` and no registry. It also spares OpenTofu the checksum of the provider
# at every command, which for a build of over a gigabyte would be most of its time.
CLI_CONFIG = """provider_installation {
  dev_overrides {
    "%s" = %s
  }
}
"""
REMEDY = (
    "`micromamba create -p DIR -c conda-forge opentofu terraform-provider-aws`, and set TOFU to"
    " DIR/bin/tofu; for a provider that is not under DIR/plugins, set TOFU_PLUGINS too"
)


@dataclass(frozen=True)
class OpenTofu:
    program: Path
    # The folder that holds the AWS provider's executable.
    provider: Path

    @classmethod
    def find(cls, program, plugins):
        """None if there is none on PATH. One that was named must be there."""
        lacking = program or "tofu"
        if found := shutil.which(lacking):
            found = Path(found).resolve()
            folder = Path(plugins).absolute() if plugins else found.parents[1] / "plugins"
            for provider in sorted(folder.rglob("terraform-provider-aws*"), reverse=True):
                if provider.is_file():
                    return cls(found, provider.parent)
            lacking = f"terraform-provider-aws under {folder}"
        if program or plugins:
            sys.exit(f"cannot find {lacking}")
        return None

    def prepare(self, folder, fleet, environment):
        """Writes the configuration, and returns the commands, by phase."""
        (folder / "main.tf.json").write_text(json.dumps(self._configuration(fleet, environment)))
        (folder / "tofurc").write_text(CLI_CONFIG % (PROVIDER, json.dumps(str(self.provider))))
        for name in list(environment):
            if name.startswith(("TF_", "OTEL_")) or name.upper() in ("HTTP_PROXY", "HTTPS_PROXY"):
                del environment[name]
        environment.update(
            HOME=str(folder), TF_CLI_CONFIG_FILE=str(folder / "tofurc"), CHECKPOINT_DISABLE="1"
        )
        tofu = [self.program, f"-chdir={folder}"]
        options = ["-input=false", "-no-color", f"-parallelism={PARALLELISM}"]
        return {
            "apply": [*tofu, "apply", "-auto-approve", *options],
            "plan": [*tofu, "plan", "-detailed-exitcode", *options],
            "destroy": [*tofu, "destroy", "-auto-approve", *options],
        }

    def _configuration(self, fleet, environment):
        skipped = (
            "credentials_validation",
            "metadata_api_check",
            "region_validation",
            "requesting_account_id",
        )
        provider = {
            "region": environment["AWS_DEFAULT_REGION"],
            "access_key": environment["AWS_ACCESS_KEY_ID"],
            "secret_key": environment["AWS_SECRET_ACCESS_KEY"],
            "endpoints": [dict.fromkeys(("ec2", "iam", "sts"), environment["AWS_ENDPOINT_URL"])],
            **{f"skip_{check}": True for check in skipped},
        }
        node = {
            "count": fleet.count,
            "ami": fleet.image,
            "instance_type": fleet.instance_type,
            "tags": {"Name": "node-${count.index}"},
        }
        return {
            "terraform": {"required_providers": {"aws": {"source": PROVIDER}}},
            "provider": {"aws": provider},
            "resource": {"aws_instance": {"node": node}},
        }
